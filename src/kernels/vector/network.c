/* A sparse convolution is, for each tap, a matrix product on scattered rows. Both kernels keep a
 * tile of sums in registers. A last, partial tile repeats its last row, and stores it twice. */
#include "kernels/vector/vector.h"

enum { WIDE = ULM_CHANNEL_GROUP / VEC_FLOATS, TALL = VEC_FLOATS == 16 ? 8 : 12 / WIDE };

#define EACH_IN_TILE(r, v)                                                                         \
    UNROLLED                                                                                       \
    for (size_t r = 0; r < TALL; r++)                                                              \
        UNROLLED                                                                                   \
    for (size_t v = 0; v < WIDE; v++)

INLINE size_t below(size_t index, size_t count) {
    return index < count ? index : count - 1;
}

void KERNEL(multiply_rows)(const ulm_joined_rows *rows, const float *weights) {
    const ulm_joined_rows j = *rows;
    for (size_t first = 0; first < j.count; first += TALL) {
        const float *in[TALL];
        float *out[TALL];
        UNROLLED
        for (size_t r = 0; r < TALL; r++) {
            in[r] = j.in + j.from[below(first + r, j.count)] * j.inputs;
            out[r] = j.out + j.to[below(first + r, j.count)] * j.outputs;
        }
        for (size_t group = 0; group < j.outputs; group += ULM_CHANNEL_GROUP) {
            vec sums[TALL][WIDE];
            EACH_IN_TILE (r, v)
                sums[r][v] = load(out[r] + group + v * VEC_FLOATS);
            for (size_t i = 0; i < j.inputs; i++)
                EACH_IN_TILE (r, v)
                    sums[r][v] += in[r][i] * load(weights + i * j.outputs + group + v * VEC_FLOATS);
            EACH_IN_TILE (r, v)
                store(out[r] + group + v * VEC_FLOATS, sums[r][v]);
        }
    }
}

void KERNEL(sum_outer_products)(const ulm_joined_rows *rows, float *sums) {
    const ulm_joined_rows j = *rows;
    for (size_t first = 0; first < j.inputs; first += TALL)
        for (size_t group = 0; group < j.outputs; group += ULM_CHANNEL_GROUP) {
            size_t input[TALL];
            vec tile[TALL][WIDE];
            EACH_IN_TILE (r, v) {
                input[r] = below(first + r, j.inputs);
                tile[r][v] = load(sums + input[r] * j.outputs + group + v * VEC_FLOATS);
            }
            for (size_t pair = 0; pair < j.count; pair++) {
                const float *in = j.in + j.from[pair] * j.inputs;
                const float *out = j.out + j.to[pair] * j.outputs + group;
                EACH_IN_TILE (r, v)
                    tile[r][v] += in[input[r]] * load(out + v * VEC_FLOATS);
            }
            EACH_IN_TILE (r, v)
                store(sums + input[r] * j.outputs + group + v * VEC_FLOATS, tile[r][v]);
        }
}
