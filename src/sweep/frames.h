/* The 2D frames of a sweep, in memory. */
#pragma once
#include "base/geometry.h"

typedef struct {
    ulm_grid grid; /* one voxel thick, at y = 0 */
    size_t count;
    float *pixels;                /* (frame, z, x): envelopes, or their logarithms */
    bool *live;                   /* (z, x): false where no frame differs, as around a sector */
    double rate_hz, wavelength_m; /* NaN if unknown */
} ulm_sweep_frames;

static inline size_t ulm_sweep_pixels(const ulm_sweep_frames *frames) {
    return ulm_box_voxels(ulm_grid_box(&frames->grid));
}

/** Corners 0 to 3 of the image, in order around it; any other number gives its centre. */
void ulm_sweep_landmark(const ulm_grid *grid, int which, double at[3]);
enum { ULM_SWEEP_CENTRE = 4 };

/** Sets `live` from the pixels. */
void ulm_sweep_find_live(ulm_sweep_frames *frames);

void ulm_sweep_frames_clear(ulm_sweep_frames *frames);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_sweep_frames, ulm_sweep_frames_clear)

/** Replaces each value of a (z, y, x) array by the sum of those within `reach` along each axis. */
void ulm_sum_around(float *values, const int size[3], const int reach[3]);
