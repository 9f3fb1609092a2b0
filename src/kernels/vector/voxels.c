/* Passes over every voxel of a frame. */
#include "kernels/vector/vector.h"

#include <string.h>

bool KERNEL(all_finite)(const float complex *values, size_t count) {
    const float *parts = (const float *)values;
    int bad = 0;
    for (size_t i = 0; i < 2 * count; i++)
        bad |= parts[i] * 0 != 0;
    return !bad;
}

#define POWER(i) (parts[2 * (i)] * parts[2 * (i)] + parts[2 * (i) + 1] * parts[2 * (i) + 1])

void KERNEL(mean_power)(const float complex *values, size_t voxels, size_t frames,
                        size_t frame_stride, float *restrict mean, float *restrict mean_log2) {
    const float share = 1 / (float)frames;
    memset(mean, 0, voxels * sizeof *mean);
    memset(mean_log2, 0, voxels * sizeof *mean_log2);
    for (size_t f = 0; f < frames; f++) {
        const float *parts = (const float *)(values + f * frame_stride);
        for (size_t i = 0; i < voxels; i++) {
            const float power = POWER(i);
            mean_log2[i] += share * ulm_rough_log2(power);
            mean[i] += share * power;
        }
    }
}

void KERNEL(damp_outliers)(const float complex *values, const float *scales, size_t count,
                           float complex *restrict out, float *restrict weights) {
    const float *parts = (const float *)values;
    for (size_t i = 0; i < count; i++) {
        const float weight = 1 / (1 + POWER(i) * scales[i]);
        ((float *)out)[2 * i] = weight * parts[2 * i];
        ((float *)out)[2 * i + 1] = weight * parts[2 * i + 1];
        weights[i] += weight;
    }
}

void KERNEL(multiply)(const float complex *a, const float complex *b, size_t count,
                      float complex *out) {
    size_t i = 0;
    for (; i + VEC_PAIRS <= count; i += VEC_PAIRS) {
        const vec x = load(a + i), y = load(b + i);
        store(out + i, plus_i_times(x * real_parts(y), x * imaginary_parts(y)));
    }
    for (; i < count; i++)
        out[i] = a[i] * b[i];
}

void KERNEL(blur)(const float complex *in, size_t stride, const float *weights, size_t taps,
                  size_t count, float complex *out) {
    size_t i = 0;
    for (; i + VEC_PAIRS <= count; i += VEC_PAIRS) {
        vec sum = {0};
        for (size_t t = 0; t < taps; t++)
            sum += weights[t] * load(in + i + t * stride);
        store(out + i, sum);
    }
    for (; i < count; i++) {
        out[i] = 0;
        for (size_t t = 0; t < taps; t++)
            out[i] += weights[t] * in[i + t * stride];
    }
}

size_t KERNEL(find_above)(const float complex *values, size_t count, float threshold,
                          uint32_t *found) {
    enum { RUN = 64 }; /* most runs hold nothing, and cost one vectorized test */
    const float *parts = (const float *)values;
    size_t n_found = 0;
    for (size_t first = 0; first < count; first += RUN) {
        const size_t end = first + RUN < count ? first + RUN : count;
        int any = 0;
        for (size_t i = first; i < end; i++)
            any |= POWER(i) > threshold;
        for (size_t i = first; any && i < end; i++)
            if (POWER(i) > threshold)
                found[n_found++] = (uint32_t)i;
    }
    return n_found;
}
