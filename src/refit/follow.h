/* Fits one path to what the volumes say along it. */
#pragma once
#include "refit/paths.h"

/** The volume at a bead, less the other bubbles. */
typedef struct {
    float complex value, slope[3], curvature[3];
} ulm_reading;

/** Sets the beads' amplitudes and measurements, and moves them. */
void ulm_follow_readings(const ulm_stage_set *set, const ulm_reading *readings, size_t count,
                         ulm_bead *beads);

/** The likeliest value of the set's `steady_frames`. */
double ulm_steady_frames(const ulm_stage_set *set, const ulm_paths *paths);

/** A bell-shaped sum over about `width` values each way, with a gain of 1 but at the ends. */
void ulm_blur_series(float complex *values, size_t count, double width);
