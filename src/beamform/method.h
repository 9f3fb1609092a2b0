/* What each beamforming method provides. A new one is a source file and a row in settle.c. */
#pragma once
#include "beamform/beamformer.h"
#include "kernels/kernels.h"

/** Where some samples belong in a batch. */
typedef struct {
    size_t shot, channel;
    size_t group, groups; /* of eight frames */
} ulm_trace;

/** The time is for one group of frames on a recent core; only its ratios matter. */
typedef struct {
    double nanoseconds, bytes;
} ulm_cost;

typedef struct {
    size_t batch_groups;
    /** Why the method cannot serve the job, or NULL. Nothing else is called if it cannot. */
    const char *(*obstacle)(const ulm_beamform_job *job);
    ulm_cost (*cost)(const ulm_beamform_job *job, const ulm_compounding *compounding);
    /** May keep `compounding`. */
    void *(*create)(const ulm_beamform_job *job, const ulm_compounding *compounding);
    void (*destroy)(void *state);
    /** Called for every trace of a batch, by group, shot and channel, with the samples as recorded;
     *  NULL if it is silent. */
    void (*take)(void *state, ulm_trace trace, const ulm_lanes *samples);
    void (*form)(void *state, const ulm_volumes *targets, size_t n_targets);
} ulm_beamform_method;

extern const ulm_beamform_method ulm_das_method, ulm_fk_method, ulm_two_stage_method;
extern const ulm_beamform_method *const ulm_beamform_methods[]; /* by ulm_beamform_choice */

/** For a method that is not among those, and the state that it has created. */
ulm_beamformer *ulm_beamformer_by(const ulm_beamform_job *job, const ulm_beamform_method *method);
void *ulm_beamformer_state(const ulm_beamformer *beamformer);

static inline ulm_status ulm_refuse_sample(size_t sample, size_t frame, size_t firing,
                                           size_t channel, ulm_error *err) {
    return ulm_refuse(err, "sample %zu of frame %zu, wave %zu, channel %zu is NaN or infinite",
                      sample, frame, firing, channel);
}

/** The share of the aperture over which the window falls to zero. */
static inline float ulm_window_taper(ulm_window window) {
    return window == ULM_HANN ? 1.0F : window == ULM_TUKEY ? 0.5F : 0.0F;
}

static inline bool ulm_has_only_plane_waves(const ulm_acquisition *a) {
    for (size_t w = 0; w < a->n_waves; w++)
        if (a->waves[w].kind != ULM_PLANE_WAVE)
            return false;
    return true;
}

typedef struct {
    int y, z;
    size_t group, component;
} ulm_row_place;

/** Writes a whole row of the grid, for one group of frames, to the targets that hold any of it. */
static inline void ulm_store_row(const ulm_kernels *kernels, const ulm_lanes *row, ulm_row_place at,
                                 const ulm_volumes *targets, size_t n_targets) {
    const size_t first = at.group * ULM_LANE_FRAMES;
    for (const ulm_volumes *target = targets; target < targets + n_targets; target++) {
        const ulm_box box = target->box;
        if (at.y < box.low[ULM_Y] || at.y >= box.low[ULM_Y] + box.size[ULM_Y] ||
            at.z < box.low[ULM_Z] || at.z >= box.low[ULM_Z] + box.size[ULM_Z])
            continue;
        kernels->from_lanes(row + box.low[ULM_X], 1, (size_t)box.size[ULM_X],
                            ulm_volume(target, first, at.component) +
                                ulm_box_index(box, box.low[ULM_X], at.y, at.z),
                            ulm_frame_stride(target), MIN(ULM_LANE_FRAMES, target->frames - first));
    }
}
