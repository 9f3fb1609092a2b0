/* Into and out of the layout with frames in the lanes, and filtering within it. */
#include "kernels/vector/vector.h"

#define ZIP_LOW(i) (i), VEC_FLOATS + (i)
#define ZIP_HIGH(i) VEC_PAIRS + (i), VEC_FLOATS + VEC_PAIRS + (i)
#define PAIR_ZIP_LOW(i) 2 * (i), 2 * (i) + 1, VEC_FLOATS + 2 * (i), VEC_FLOATS + 2 * (i) + 1
#define PAIR_ZIP_HIGH(i) PAIR_ZIP_LOW((i) + VEC_PAIRS / 2)

/* Zipping row i with row i + n/2, log2(n) times over, transposes n rows of n floats or pairs. */
INLINE void transpose(vec *rows, int n) {
    UNROLLED
    for (int width = 1; width < n; width *= 2) {
        vec zipped[VEC_FLOATS];
        UNROLLED
        for (int i = 0; i < n / 2; i++) {
            const vec a = rows[i], b = rows[i + n / 2];
            zipped[2 * i] = n == VEC_FLOATS ? SHUFFLE(a, b, EACH_PAIR(ZIP_LOW))
                                            : SHUFFLE(a, b, EACH_QUAD(PAIR_ZIP_LOW));
            zipped[2 * i + 1] = n == VEC_FLOATS ? SHUFFLE(a, b, EACH_PAIR(ZIP_HIGH))
                                                : SHUFFLE(a, b, EACH_QUAD(PAIR_ZIP_HIGH));
        }
        UNROLLED
        for (int i = 0; i < n; i++)
            rows[i] = zipped[i];
    }
}

float KERNEL(to_lanes)(const float *const rows[2 * ULM_LANE_FRAMES], size_t count, ulm_lanes *out) {
    vec *lanes = (vec *)out, total = {0};
    if (count < VEC_FLOATS)
        for (size_t i = 0; i < count * 2 * ULM_LANE_FRAMES; i++)
            ((float *)out)[i] = rows[i % (2 * ULM_LANE_FRAMES)][i / (2 * ULM_LANE_FRAMES)];
    for (size_t next = 0; next < count && count >= VEC_FLOATS; next += VEC_FLOATS) {
        const size_t at = next + VEC_FLOATS <= count ? next : count - VEC_FLOATS;
        for (size_t part = 0; part < VECS_PER_LANES; part++) {
            vec square[VEC_FLOATS];
            UNROLLED
            for (size_t i = 0; i < VEC_FLOATS; i++)
                square[i] = load(rows[part * VEC_FLOATS + i] + at);
            transpose(square, VEC_FLOATS);
            UNROLLED
            for (size_t i = 0; i < VEC_FLOATS; i++)
                lanes[(at + i) * VECS_PER_LANES + part] = square[i];
        }
    }
    for (size_t i = 0; i < count * VECS_PER_LANES; i++)
        total += magnitude(lanes[i]);
    const float complex halves = sum_of_pairs(total);
    return crealf(halves) + cimagf(halves);
}

void KERNEL(from_lanes)(const ulm_lanes *in, size_t stride, size_t count, float complex *out,
                        size_t frame_stride, size_t frames) {
    if (count < VEC_PAIRS) {
        for (size_t f = 0; f < frames; f++)
            for (size_t i = 0; i < count; i++)
                out[f * frame_stride + i] = in[i * stride].frame[f];
        return;
    }
    for (size_t first = 0; first < frames; first += VEC_PAIRS)
        for (size_t next = 0; next < count; next += VEC_PAIRS) {
            const size_t at = next + VEC_PAIRS <= count ? next : count - VEC_PAIRS;
            vec square[VEC_PAIRS];
            UNROLLED
            for (size_t i = 0; i < VEC_PAIRS; i++)
                square[i] = load(&in[(at + i) * stride].frame[first]);
            transpose(square, VEC_PAIRS);
            UNROLLED
            for (size_t f = 0; f < VEC_PAIRS; f++)
                if (first + f < frames)
                    store(out + (first + f) * frame_stride + at, square[f]);
        }
}

void KERNEL(apply_banded)(const ulm_banded *matrix, const ulm_lanes *in, ulm_lanes *out,
                          size_t out_stride) {
    const size_t taps = matrix->taps;
    for (size_t k = 0; k < matrix->outputs; k++) {
        const vec *from = (const vec *)(in + matrix->first[k]);
        const float complex *weights = matrix->weights + k * taps;
        vec by_re[VECS_PER_LANES] = {0}, by_im[VECS_PER_LANES] = {0};
        for (size_t t = 0; t < taps; t++)
            UNROLLED
        for (size_t p = 0; p < VECS_PER_LANES; p++) {
            by_re[p] += from[t * VECS_PER_LANES + p] * crealf(weights[t]);
            by_im[p] += from[t * VECS_PER_LANES + p] * cimagf(weights[t]);
        }
        UNROLLED
        for (size_t p = 0; p < VECS_PER_LANES; p++)
            ((vec *)(out + k * out_stride))[p] = plus_i_times(by_re[p], by_im[p]);
    }
}

void KERNEL(copy_lanes)(const ulm_lanes *in, size_t in_stride, size_t count, ulm_lanes *out,
                        size_t out_stride) {
    for (size_t i = 0; i < count; i++) {
        fetch_next_column(in + i * in_stride);
        fetch_next_column(out + i * out_stride);
        out[i * out_stride] = in[i * in_stride];
    }
}

void KERNEL(add_scaled)(const ulm_lanes *in, size_t count, float weight, ulm_lanes *out) {
    for (size_t i = 0; i < count * VECS_PER_LANES; i++)
        ((vec *)out)[i] += weight * ((const vec *)in)[i];
}

void KERNEL(scale_lanes)(const ulm_lanes *in, const float *weights, float complex gain,
                         size_t count, bool add, ulm_lanes *out) {
    for (size_t i = 0; i < count * VECS_PER_LANES; i++) {
        const vec scaled = times(((const vec *)in)[i], gain) * weights[i / VECS_PER_LANES];
        if (add)
            ((vec *)out)[i] += scaled;
        else
            ((vec *)out)[i] = scaled;
    }
}
