/* Arithmetic across the components of filtered volumes. A row's last vector overlaps the one before
 * it, so only rows shorter than a vector go a voxel at a time. */
#include "kernels/vector/vector.h"

#include <math.h>

void KERNEL(correlate)(const float complex *a, const float complex *b, size_t count, size_t frames,
                       size_t frame_stride, float complex *out) {
    for (size_t next = 0; next < count && count >= VEC_PAIRS; next += VEC_PAIRS) {
        const size_t i = next + VEC_PAIRS <= count ? next : count - VEC_PAIRS;
        vec by_re = {0}, by_im = {0};
        for (size_t at = i; at < frames * frame_stride; at += frame_stride) {
            by_re += load(a + at) * real_parts(load(b + at));
            by_im -= load(a + at) * imaginary_parts(load(b + at));
        }
        store(out + i, plus_i_times(by_re, by_im));
    }
    for (size_t i = 0; i < count && count < VEC_PAIRS; i++) {
        out[i] = 0;
        for (size_t at = i; at < frames * frame_stride; at += frame_stride)
            out[i] += a[at] * conjf(b[at]);
    }
}

void KERNEL(sum_products)(const float complex *const *terms, const float complex *weights,
                          size_t n_terms, size_t count, float complex *out) {
    for (size_t next = 0; next < count && count >= VEC_PAIRS; next += VEC_PAIRS) {
        const size_t i = next + VEC_PAIRS <= count ? next : count - VEC_PAIRS;
        vec by_re = {0}, by_im = {0};
        for (size_t t = 0; t < n_terms; t++) {
            const vec value = load(terms[t] + i), weight = load(weights + t * count + i);
            by_re += value * real_parts(weight);
            by_im += value * imaginary_parts(weight);
        }
        store(out + i, plus_i_times(by_re, by_im));
    }
    for (size_t i = 0; i < count && count < VEC_PAIRS; i++) {
        out[i] = 0;
        for (size_t t = 0; t < n_terms; t++)
            out[i] += weights[t * count + i] * terms[t][i];
    }
}

void KERNEL(add_roots)(const float complex *values, size_t count, float complex *sums) {
    const float silence = 1e-37F;
    size_t i = 0;
    for (; i + VEC_PAIRS <= count; i += VEC_PAIRS) {
        const vec value = load(values + i), squares = value * value;
        const vec root = square_root(square_root(squares + swap_pairs(squares) + silence));
        store(sums + i, load(sums + i) + value / root);
    }
    for (; i < count; i++)
        sums[i] += values[i] / sqrtf(cabsf(values[i]) + silence);
}
