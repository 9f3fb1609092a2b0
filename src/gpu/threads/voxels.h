/* Passes over volumes, with one thread per voxel: copies, powers and the selection of sites. */
#pragma once
#include "gpu/threads/pairs.h"

/** Strides are along x, y and z, and from volume to volume. */
typedef struct {
    const ulm_pair *from, *gains; /* the gains may be NULL */
    ulm_pair *to;
    size_t size[3], volumes;
    size_t from_strides[4], gain_strides[3], to_strides[4];
} ulm_copy_box_arguments;

EVERYWHERE size_t place_in_box(const size_t size[3], const size_t strides[3], size_t voxel) {
    const size_t row = voxel / size[0];
    return voxel % size[0] * strides[0] + row % size[1] * strides[1] + row / size[1] * strides[2];
}

EVERYWHERE void ulm_copy_box_thread(const ulm_copy_box_arguments *a, size_t thread) {
    const ulm_pair *from = a->from + place_in_box(a->size, a->from_strides, thread);
    ulm_pair *to = a->to + place_in_box(a->size, a->to_strides, thread);
    const ulm_pair gain =
        a->gains ? a->gains[place_in_box(a->size, a->gain_strides, thread)] : pair_of(1, 0);
    for (size_t i = 0; i < a->volumes; i++)
        to[i * a->to_strides[3]] = product(from[i * a->from_strides[3]], gain);
}

/** The mean power of one voxel, and the mean of its log2. */
EVERYWHERE void measure_voxel(const ulm_pair *voxel, size_t frames, size_t frame_stride,
                              float *mean, float *mean_log2) {
    const float share = 1 / (float)frames;
    float total = 0, total_log2 = 0;
    for (size_t f = 0; f < frames; f++) {
        const float power = power_of(voxel[f * frame_stride]);
        total += share * power;
        total_log2 += share * ulm_rough_log2(power);
    }
    *mean = total;
    *mean_log2 = total_log2;
}

typedef struct {
    const ulm_pair *iq;
    size_t frames, frame_stride;
    float *mean, *mean_log2;
} ulm_mean_power_arguments;

EVERYWHERE void ulm_mean_power_thread(const ulm_mean_power_arguments *a, size_t thread) {
    measure_voxel(a->iq + thread, a->frames, a->frame_stride, a->mean + thread,
                  a->mean_log2 + thread);
}

enum { ULM_MOST_BLUR_TAPS = 13 };

/** All arrays are canvases, whose borders are wider than the blur and the margin. */
typedef struct {
    size_t size[3], strides[3], first;
    const ulm_pair *unblurred;
    ulm_pair *volume, *kept_volume;
    uint8_t *marks, *kept_marks; /* the kept ones are the host's */
    float weights[ULM_MOST_BLUR_TAPS], threshold;
    size_t reach, margin;
} ulm_mark_sites_arguments, ulm_keep_sites_arguments;

/* Blurs along z, and marks the cube round a voxel that is over the threshold. */
EVERYWHERE void ulm_mark_sites_thread(const ulm_mark_sites_arguments *a, size_t thread) {
    const size_t index = a->first + place_in_box(a->size, a->strides, thread), *stride = a->strides;
    ulm_pair sum = {0, 0};
    for (size_t t = 0; t <= 2 * a->reach; t++)
        add_multiple(&sum, a->unblurred[index + t * stride[2] - a->reach * stride[2]],
                     a->weights[t]);
    a->volume[index] = sum;
    if (!(power_of(sum) > a->threshold))
        return;
    uint8_t *corner = a->marks + index - a->margin * (1 + stride[1] + stride[2]);
    for (size_t z = 0; z <= (stride[2] ? 2 * a->margin : 0); z++)
        for (size_t y = 0; y <= (stride[1] ? 2 * a->margin : 0); y++)
            for (size_t x = 0; x <= 2 * a->margin; x++)
                corner[z * stride[2] + y * stride[1] + x] = 1;
}

/* Only the sites cross the bus. */
EVERYWHERE void ulm_keep_sites_thread(const ulm_keep_sites_arguments *a, size_t thread) {
    const size_t index = a->first + place_in_box(a->size, a->strides, thread);
    if (!a->marks[index])
        return;
    a->kept_volume[index] = a->volume[index];
    a->kept_marks[index] = 1;
}
