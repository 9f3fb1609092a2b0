#pragma once
#include "base/points.h"
#include "base/random.h"
#include "simulate/scene.h"

/** Bubbles on Poiseuille streamlines of curved vessels, at a steady concentration: an array of
 *  ulm_truth_row, by frame. */
GArray *ulm_simulate_flow(const ulm_scene *scene);

/** The same for the scene's `outside_bubbles`. */
GArray *ulm_simulate_outside_flow(const ulm_scene *scene);

double ulm_draw_strength(const ulm_scene *scene, ulm_random *random);

/** By frame. */
int ulm_truth_order(const void *a, const void *b);
