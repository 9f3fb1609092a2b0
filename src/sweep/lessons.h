/* What the learned estimator trains on: links whose true likeness is known. */
#pragma once
#include "base/random.h"
#include "sweep/curve.h"

/** An array of lessons, released with g_array_unref(). */
GArray *ulm_lessons_new(void);

/** Adds each link of a sweep with known poses. */
void ulm_lessons_add(GArray *lessons, const ulm_links *links, const ulm_curve_row *curve,
                     const ulm_affine *poses);

/** Adds so many short sweeps through phantoms, each with a probe, a noise and a speed of its own.
 */
void ulm_lessons_simulate(GArray *lessons, uint64_t seed, int sweeps);

/** The mean loss on a few lessons, whose gradient it adds. */
double ulm_lessons_loss(const GArray *lessons, ulm_random *random, const float *parameters,
                        float *gradients);
