#pragma once
#include "base/points.h"
#include "simulate/scene.h"

/** Bubbles on Poiseuille streamlines of curved vessels, at a steady concentration: an array of
 *  ulm_truth_row, by frame. */
GArray *ulm_simulate_flow(const ulm_scene *scene);
