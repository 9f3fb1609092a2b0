/* The learned estimator. From a patch's correlation volumes with three earlier frames, it tells
 * what likeness clean speckle would have at that distance, and how sure it is. That has no unit, so
 * the probe's scale still comes from the calibration curve. */
#pragma once
#include "network/tape.h"
#include "sweep/links.h"

enum { ULM_SIGHTING_FEATURES = 48 };

extern const ulm_model ulm_sweep_model;

/** Fills (patch, feature). */
void ulm_learned_features(const ulm_links *links, const ulm_frame_link *link, float *features);

/** Replaces the likeness and the doubt in the links from `first` on, unless `parameters` is NULL.
 */
void ulm_learned_judge(const ulm_links *links, size_t first, const float *parameters);

/** The loss on the patches of one link, whose gradient it adds. A NaN target is passed over. */
double ulm_learned_loss(const float *features, const float *targets, size_t patches,
                        const float *parameters, float *gradients);
