/* Delay-and-sum's samples and its sum over a tile of voxels, which the two-stage sum shares. */
#pragma once
#include "beamform/baseband.h"

typedef struct {
    ulm_beamform_job job;
    const ulm_compounding *compounding;
    const ulm_kernels *kernels;
    ulm_baseband baseband;
    ulm_banded to_baseband;
    double samples_per_m;
    size_t most_groups;
    size_t groups;          /* in this batch */
    ulm_lanes *samples;     /* (shot, channel, sample, group) */
    bool *heard;            /* (shot, channel) */
    ulm_receiver *elements; /* without samples */
    ulm_receiver *near;     /* scratch, as is the next */
    ulm_lanes *one_shot;
} ulm_das;

ulm_das ulm_das_new(const ulm_beamform_job *job, const ulm_compounding *compounding,
                    ulm_baseband baseband, size_t most_groups);
void ulm_das_clear(ulm_das *das);

static inline ulm_das_setup ulm_das_setup_of(const ulm_das *d) {
    return (ulm_das_setup){(float)d->job.options.f_number, ulm_window_taper(d->job.options.window),
                           (float)(d->baseband.carrier_hz / d->baseband.rate_hz),
                           (int)d->baseband.count, d->groups};
}

/** A voxel's coordinate, in samples. */
static inline float ulm_das_position(const ulm_das *d, int axis, int index) {
    return (float)(ulm_grid_at(&d->job.grid, axis, index) * d->samples_per_m);
}

/** The sample at which a shot reaches a voxel. */
float ulm_das_sent(const ulm_das *das, size_t shot, const int voxel[3]);

/** A method's `take`, for a state that starts with an ulm_das. */
void ulm_das_take(void *state, ulm_trace trace, const ulm_lanes *samples);

/** A box of ULM_TILE_VOXELS, as near to a cube as the grid allows. */
ulm_box ulm_das_tile_shape(const ulm_grid *grid);

ulm_tile ulm_das_tile(const ulm_das *das, int voxels[ULM_TILE_VOXELS][3], size_t shot);

/** Lists in `near` the receivers whose aperture holds any voxel of the tile, and counts them. */
size_t ulm_das_find_near(ulm_das *das, const ulm_tile *tile, size_t shot, const bool *channels);

/** Adds one shot at some voxels to `sums`: (component, voxel, group). `channels` marks those to
 * sum, or is NULL for all. */
void ulm_das_add_shot(ulm_das *das, int voxels[ULM_TILE_VOXELS][3], size_t shot,
                      const bool *channels, ulm_lanes *sums);

/** The mean number of elements in a voxel's aperture, per shot. */
double ulm_mean_aperture(const ulm_beamform_job *job);

static inline double ulm_das_sample_bytes(const ulm_beamform_job *job, size_t shots,
                                          ulm_baseband baseband) {
    return (double)(shots * job->acquisition->n_elements) * (double)baseband.count *
           sizeof(ulm_lanes);
}

/** Of one voxel, element and group of frames. */
#define ULM_DAS_NANOSECONDS 0.7
