/* Separable interpolation between voxels. A row of eight taps is one ulm_lanes wide. */
#include "kernels/taps.h"
#include "kernels/vector/vector.h"

void KERNEL(taps_at)(float fraction, ulm_taps *taps) {
    const int phase = (int)(fraction * ULM_TAP_PHASES + 0.5F);
    const float rest = fraction - (float)phase / ULM_TAP_PHASES;
    const ulm_taps *near = &ulm_tap_table[phase];
    for (int i = 0; i < 2 * ULM_TAPS; i += VEC_FLOATS) {
        const vec slope = load(near->weight[1] + i), curvature = load(near->weight[2] + i);
        store(taps->weight[0] + i,
              load(near->weight[0] + i) + rest * (slope + 0.5F * rest * curvature));
        store(taps->weight[1] + i, slope + rest * curvature);
        store(taps->weight[2] + i, curvature);
    }
}

void KERNEL(interpolate)(const float complex *first_tap, ulm_strides strides,
                         const ulm_taps taps[3], ulm_local_shape *shape) {
    /* Indexed by the order of the derivative along z, y and x. */
    vec sums[3][3][3] = {0};
    for (size_t part = 0; part < VECS_PER_LANES; part++) {
        vec rows[3][3] = {0};
        for (size_t z = 0; z < ULM_TAPS; z++) {
            const float complex *plane = first_tap + z * strides.plane + part * VEC_PAIRS;
            vec along_y[3] = {0};
            UNROLLED
            for (size_t y = 0; y < ULM_TAPS; y++) {
                const vec row = load(plane + y * strides.row);
                UNROLLED
                for (int j = 0; j < 3; j++)
                    along_y[j] += taps[1].weight[j][2 * y] * row;
            }
            UNROLLED
            for (int k = 0; k < 3; k++)
                UNROLLED
            for (int j = 0; j + k < 3; j++)
                rows[k][j] += taps[2].weight[k][2 * z] * along_y[j];
        }
        UNROLLED
        for (int k = 0; k < 3; k++)
            UNROLLED
        for (int j = 0; j + k < 3; j++)
            UNROLLED
        for (int i = 0; i + j + k < 3; i++)
            sums[k][j][i] += rows[k][j] * load(taps[0].weight[i] + part * VEC_FLOATS);
    }
    shape->value = sum_of_pairs(sums[0][0][0]);
    UNROLLED
    for (int a = 0; a < 3; a++) {
        shape->slope[a] = sum_of_pairs(sums[a == 2][a == 1][a == 0]);
        UNROLLED
        for (int b = 0; b <= a; b++)
            shape->curvature[a][b] = shape->curvature[b][a] =
                sum_of_pairs(sums[(a == 2) + (b == 2)][(a == 1) + (b == 1)][(a == 0) + (b == 0)]);
    }
}

/* `stride` is in floats. */
INLINE vec weighted(const float *first, size_t stride, const float weights[ULM_TAPS]) {
    vec even = {0}, odd = {0};
    UNROLLED
    for (size_t t = 0; t < ULM_TAPS; t += 2) {
        even += weights[t] * load(first + t * stride);
        odd += weights[t + 1] * load(first + (t + 1) * stride);
    }
    return even + odd;
}

void KERNEL(add_shifted)(const ulm_shift *shift, const ulm_taps taps[3]) {
    const size_t width = 2 * (size_t)shift->size[0], height = (size_t)shift->size[1];
    const size_t wide = (width + 2 * ULM_TAPS + VEC_FLOATS - 1) / VEC_FLOATS * VEC_FLOATS;
    const size_t whole = (width + VEC_FLOATS - 1) / VEC_FLOATS * VEC_FLOATS;
    const ulm_shift s = *shift;
    float weights[3][ULM_TAPS];
    for (int k = 0; k < 3; k++)
        for (size_t t = 0; t < ULM_TAPS; t++)
            weights[k][t] = taps[k].weight[0][2 * t];
    vec inside; /* of the last vector of a row */
    for (size_t i = 0; i < VEC_FLOATS; i++)
        inside[i] = whole - VEC_FLOATS + i < width ? 1.0F : 0.0F;

    for (size_t z = 0; z < (size_t)s.size[2]; z++) {
        const float *from = (const float *)(s.from + z * s.from_strides.plane);
        for (size_t y = 0; y < height + ULM_TAPS - 1; y++)
            for (size_t i = 0; i < wide; i += VEC_FLOATS)
                store(s.scratch + y * wide + i, weighted(from + 2 * y * s.from_strides.row + i,
                                                         2 * s.from_strides.plane, weights[2]));
        for (size_t i = 0; i < height * wide; i += VEC_FLOATS) /* in place: taps lie ahead */
            store(s.scratch + i, weighted(s.scratch + i, wide, weights[1]));
        for (size_t y = 0; y < height; y++) {
            float *to = (float *)(s.to + z * s.to_strides.plane + y * s.to_strides.row);
            for (size_t i = 0; i < whole; i += VEC_FLOATS) {
                vec moved = times(weighted(s.scratch + y * wide + i, 2, weights[0]), s.gain);
                if (i + VEC_FLOATS == whole)
                    moved *= inside;
                store(to + i, load(to + i) + moved);
            }
        }
    }
}
