/* What each beamforming method provides on the GPU. */
#pragma once
#include "beamform/method.h"
#include "gpu/gpu.h"

/** What all methods work with. */
typedef struct {
    ulm_beamform_job job;
    ulm_compounding compounding;
    bool *listens; /* (firing, channel) */
    ulm_gpu_arena *arena;
    const float *mix;    /* on the GPU */
    ulm_volumes volumes; /* on the GPU: a batch of the whole grid */
} ulm_gpu_batch;

typedef struct {
    void *(*create)(ulm_gpu_batch *batch);
    void (*destroy)(void *state);
    /** Called by group and shot, before the shot's firings are resampled. Says where they go. */
    ulm_resample_arguments (*begin_shot)(void *state, ulm_trace trace);
    void (*end_shot)(void *state, ulm_trace trace); /* may be NULL */
    /** Fills the batch's volumes. */
    void (*form)(void *state, size_t groups);
} ulm_gpu_method;

extern const ulm_gpu_method ulm_gpu_sums_method, ulm_gpu_fk_method;

/** A copy of the matrix on the GPU, with a gain of 1. */
static inline ulm_resampler ulm_gpu_resampler(ulm_gpu_arena *arena, const ulm_banded *matrix) {
    return (ulm_resampler){ULM_GPU_COPY(arena, matrix->first, matrix->outputs),
                           ULM_GPU_COPY(arena, matrix->weights, matrix->outputs * matrix->taps),
                           matrix->taps,
                           {1, 0}};
}
