/* What each beamforming method provides. A new one is a source file and a row in beamformer.c. */
#pragma once
#include "beamform/beamformer.h"
#include "kernels/kernels.h"

/** Where some samples belong in a batch. */
typedef struct {
    size_t wave, channel;
    size_t group, groups; /* of eight frames */
} ulm_trace;

typedef struct {
    size_t batch_groups;
    double (*bytes)(const ulm_beamform_job *job);
    void *(*create)(const ulm_beamform_job *job);
    void (*destroy)(void *state);
    /** Called for every trace of a batch, with the samples as recorded; NULL if it is silent. */
    void (*take)(void *state, ulm_trace trace, const ulm_lanes *samples);
    void (*form)(void *state, const ulm_volumes *targets, size_t n_targets);
} ulm_beamform_method;

extern const ulm_beamform_method ulm_das_method;

/** The share of the aperture over which the window falls to zero. */
static inline float ulm_window_taper(ulm_window window) {
    return window == ULM_HANN ? 1.0F : window == ULM_TUKEY ? 0.5F : 0.0F;
}

/** Writes one group of frames of the grid's row (y, z), voxel x of which is row[x * stride], to the
 *  target if that holds any of it. */
static inline void ulm_store_row(const ulm_kernels *kernels, const ulm_lanes *row, size_t stride,
                                 int y, int z, size_t group, size_t component,
                                 const ulm_volumes *target) {
    const ulm_box box = target->box;
    const size_t first = group * ULM_LANE_FRAMES;
    if (y < box.low[ULM_Y] || y >= box.low[ULM_Y] + box.size[ULM_Y] || z < box.low[ULM_Z] ||
        z >= box.low[ULM_Z] + box.size[ULM_Z])
        return;
    kernels->from_lanes(row + (size_t)box.low[ULM_X] * stride, stride, (size_t)box.size[ULM_X],
                        ulm_volume(target, first, component) +
                            ulm_box_index(box, box.low[ULM_X], y, z),
                        ulm_frame_stride(target), MIN(ULM_LANE_FRAMES, target->frames - first));
}
