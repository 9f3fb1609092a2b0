/* What the clutter filter needs beside matrix products. */
#pragma once
#include "gpu/threads/voxels.h"

/** One thread per frame and chosen voxel. */
typedef struct {
    const ulm_pair *iq;
    const size_t *chosen;
    size_t count, frame_stride;
    double *out; /* (frame, chosen voxel, re and im) */
} ulm_gather_arguments;

EVERYWHERE void ulm_gather_thread(const ulm_gather_arguments *a, size_t thread) {
    const ulm_pair value =
        a->iq[thread / a->count * a->frame_stride + a->chosen[thread % a->count]];
    a->out[2 * thread] = value.re;
    a->out[2 * thread + 1] = value.im;
}

/** The refits of clutter/project.c, with one thread per voxel. */
typedef struct {
    ulm_pair *iq;
    size_t voxels, frames, frame_stride;
    const ulm_pair *vectors; /* (vector, frame) */
    size_t count;
    ulm_pair *shares; /* scratch: (vector, voxel) */
    ulm_refit_setup setup;
} ulm_refit_arguments;

EVERYWHERE void refit_once(const ulm_refit_arguments *a, size_t voxel, float mean_log2) {
    const float scale = exp2f(-mean_log2) / a->setup.outlier_power;
    ulm_pair *y = a->iq + voxel, *shares = a->shares + voxel;
    for (size_t k = 0; k < a->count; k++) {
        ulm_pair share = {0, 0};
        float weights = 0;
        for (size_t f = 0; f < a->frames; f++) {
            const ulm_pair value = y[f * a->frame_stride];
            const float weight = 1 / (1 + power_of(value) * scale);
            add_product(&share, scaled(value, weight), a->vectors[k * a->frames + f]);
            weights += weight;
        }
        shares[k * a->voxels] = scaled(share, ulm_refit_step(&a->setup, a->frames, weights));
    }
    for (size_t f = 0; f < a->frames; f++) {
        ulm_pair value = y[f * a->frame_stride];
        for (size_t k = 0; k < a->count; k++) {
            const ulm_pair vector = a->vectors[k * a->frames + f];
            add_product(&value, shares[k * a->voxels], pair_of(-vector.re, vector.im));
        }
        y[f * a->frame_stride] = value;
    }
}

EVERYWHERE void ulm_refit_thread(const ulm_refit_arguments *a, size_t thread) {
    for (int step = 0; step < a->setup.steps; step++) {
        float mean = 0, mean_log2 = 0;
        measure_voxel(a->iq + thread, a->frames, a->frame_stride, &mean, &mean_log2);
        if (step == 0 && !ulm_is_crossed(&a->setup, mean, mean_log2))
            return;
        refit_once(a, thread, mean_log2);
    }
}
