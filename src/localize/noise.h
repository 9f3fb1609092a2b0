/* The noise's power over the volume. It changes with depth, gain and aperture, and in a crowded
 * volume it includes the haze of far side lobes. */
#pragma once
#include "base/imaging.h"
#include "parallel/field.h"

typedef struct {
    ulm_cells cells;
    /* Log2 of the power, per cell, in two parts. Volumes are scaled by the smooth trend alone, as
     * any slope in their scale displaces the bubbles; the local excess only raises the threshold.
     */
    double *trend, *excess;
} ulm_noise;

/** Collective on the field's team. */
ulm_noise ulm_noise_measure(const ulm_field *field, const ulm_imaging *imaging);
void ulm_noise_clear(ulm_noise *noise);

/** One over the trend's RMS amplitude, for `count` voxels from (x, y, z) along x. */
void ulm_noise_scale_row(const ulm_noise *noise, int x, int y, int z, int count, float *scale);

/** The noise's power at a point of a scaled volume: 1 or more. */
double ulm_noise_excess(const ulm_noise *noise, const double at[3]);
