/* Delay-and-sum with linear interpolation: three multiply-adds per vector of frames. */
#include "kernels/vector/delay.h"

enum {
    RECEIVERS_AT_ONCE = 12, /* their samples for one tile fit the first-level cache */
    MOST_VECS = 5,          /* two sums each stay in registers, on every instruction set */
};

INLINE void sum_vectors(const tile_delays *delays, const ulm_receiver *receivers, size_t count,
                        size_t stride, size_t first_vec, size_t vecs, vec *sums) {
    for (size_t v = 0; v < ULM_TILE_VOXELS; v++) {
        vec by_cosine[MOST_VECS], by_sine[MOST_VECS];
        vec *sum = sums + v * stride + first_vec;
        UNROLLED
        for (size_t i = 0; i < vecs; i++) {
            by_cosine[i] = sum[i];
            by_sine[i] = (vec){0};
        }
        for (size_t r = 0; r < count; r++) {
            const tile_delays *d = &delays[r];
            const vec *before =
                (const vec *)((const char *)receivers[r].samples + d->offset[v]) + first_vec;
            UNROLLED
            for (size_t i = 0; i < vecs; i++) {
                const vec echo = before[i] + d->late[v] * (before[stride + i] - before[i]);
                by_cosine[i] += d->cosine[v] * echo;
                by_sine[i] += d->sine[v] * echo;
            }
        }
        UNROLLED
        for (size_t i = 0; i < vecs; i++)
            sum[i] = plus_i_times(by_cosine[i], by_sine[i]);
    }
}

void KERNEL(delay_and_sum)(const ulm_das_setup *setup, const ulm_tile *tile,
                           const ulm_receiver *receivers, size_t n_receivers, ulm_lanes *sums) {
    const size_t stride = setup->groups * VECS_PER_LANES;
    tile_delays delays[RECEIVERS_AT_ONCE];
    for (size_t first = 0; first < n_receivers; first += RECEIVERS_AT_ONCE) {
        const ulm_receiver *some = receivers + first;
        const size_t left = n_receivers - first;
        const size_t count = left < RECEIVERS_AT_ONCE ? left : RECEIVERS_AT_ONCE;
        for (size_t r = 0; r < count; r++)
            find_delays(setup, tile, &some[r], &delays[r]);
        for (size_t at = 0; at < stride; at += MOST_VECS)
            switch (stride - at) {
#define WITH(vecs)                                                                                 \
    sum_vectors(delays, some, count, stride, at, vecs, (vec *)sums);                               \
    break
            case 1:
                WITH(1);
            case 2:
                WITH(2);
            case 3:
                WITH(3);
            case 4:
                WITH(4);
            default:
                WITH(MOST_VECS);
            }
    }
}
