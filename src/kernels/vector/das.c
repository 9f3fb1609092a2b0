/* Delay-and-sum with linear interpolation: three multiply-adds per vector of frames. */
#include "kernels/vector/delay.h"

enum {
    RECEIVERS_AT_ONCE = 8, /* their samples for one tile fit the first-level cache */
    MOST_VECS = 5,         /* two sums each stay in registers, on every instruction set */
};

typedef struct {
    ulm_tile_delays delays[RECEIVERS_AT_ONCE];
    const ulm_receiver *receivers;
    size_t count;
    const char *earliest[RECEIVERS_AT_ONCE]; /* of the samples that the tile needs */
    size_t longest_span;                     /* of those, in bytes */
} receiver_batch;

INLINE void prepare(const ulm_das_setup *setup, const ulm_tile *tile, const ulm_receiver *receivers,
                    size_t left, receiver_batch *batch) {
    batch->receivers = receivers;
    batch->count = left < RECEIVERS_AT_ONCE ? left : RECEIVERS_AT_ONCE;
    batch->longest_span = 0;
    for (size_t r = 0; r < batch->count; r++) {
        find_delays(setup, tile, &receivers[r], &batch->delays[r]);
        uint32_t low = UINT32_MAX, high = 0;
        for (size_t v = 0; v < ULM_TILE_VOXELS; v++) {
            const uint32_t offset = batch->delays[r].offset[v];
            low = offset < low ? offset : low;
            high = offset > high ? offset : high;
        }
        const size_t span = high - low + 2 * setup->groups * sizeof(ulm_lanes);
        batch->earliest[r] = (const char *)receivers[r].samples + low;
        batch->longest_span = span > batch->longest_span ? span : batch->longest_span;
    }
}

/* Each receiver gives too short a run of samples for the processor's own prefetch, so the next
 * batch's are fetched a little with each voxel. */
INLINE void sum_vectors(const receiver_batch *batch, const receiver_batch *next, size_t stride,
                        size_t first_vec, size_t vecs, vec *sums) {
    for (size_t v = 0; v < ULM_TILE_VOXELS; v++) {
        vec by_cosine[MOST_VECS], by_sine[MOST_VECS];
        vec *sum = sums + v * stride + first_vec;
        UNROLLED
        for (size_t i = 0; i < vecs; i++) {
            by_cosine[i] = sum[i];
            by_sine[i] = (vec){0};
        }
        for (size_t r = 0; r < next->count && first_vec == 0; r++)
            __builtin_prefetch(next->earliest[r] + v * next->longest_span / ULM_TILE_VOXELS, 0, 2);
        for (size_t r = 0; r < batch->count; r++) {
            const ulm_tile_delays *d = &batch->delays[r];
            const vec *before =
                (const vec *)((const char *)batch->receivers[r].samples + d->offset[v]) + first_vec;
            UNROLLED
            for (size_t i = 0; i < vecs; i++) {
                const vec early = *(const volatile vec *)&before[i]; /* or GCC loads it twice */
                const vec echo = early + d->late[v] * (before[stride + i] - early);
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
    receiver_batch both[2], *batch = both, *next = both + 1;
    prepare(setup, tile, receivers, n_receivers, batch);
    for (size_t done = 0; done < n_receivers; batch = next, next = &both[next == both]) {
        done += batch->count;
        prepare(setup, tile, receivers + done, n_receivers - done, next);
        for (size_t at = 0; at < stride; at += MOST_VECS)
            switch (stride - at) {
#define WITH(vecs)                                                                                 \
    sum_vectors(batch, next, stride, at, vecs, (vec *)sums);                                       \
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

void KERNEL(delay_tile)(const ulm_das_setup *setup, const ulm_tile *tile,
                        const ulm_receiver *receiver, ulm_tile_delays *delays) {
    find_delays(setup, tile, receiver, delays);
}

/* Voxel by voxel, so that stores in a row go to different receivers and need not wait for each
 * other. */
INLINE void spread_batch(const receiver_batch *batch, const receiver_batch *next,
                         const ulm_lanes *values) {
    for (size_t v = 0; v < ULM_TILE_VOXELS; v++) {
        vec value[VECS_PER_LANES], turned[VECS_PER_LANES];
        UNROLLED
        for (size_t i = 0; i < VECS_PER_LANES; i++) {
            value[i] = ((const vec *)&values[v])[i];
            turned[i] = plus_i_times((vec){0}, -value[i]);
        }
        for (size_t r = 0; r < next->count; r++)
            __builtin_prefetch(next->earliest[r] + v * next->longest_span / ULM_TILE_VOXELS, 1, 2);
        for (size_t r = 0; r < batch->count; r++) {
            const ulm_tile_delays *d = &batch->delays[r];
            const float cosine = d->cosine[v], sine = d->sine[v], late = d->late[v];
            vec *before = (vec *)((char *)batch->receivers[r].samples + d->offset[v]);
            UNROLLED
            for (size_t i = 0; i < VECS_PER_LANES; i++) {
                const vec echo = cosine * value[i] + sine * turned[i];
                before[i] += echo - late * echo;
                before[VECS_PER_LANES + i] += late * echo;
            }
        }
    }
}

void KERNEL(delay_and_spread)(const ulm_das_setup *setup, const ulm_tile *tile,
                              const ulm_receiver *receivers, size_t n_receivers,
                              const ulm_lanes *values) {
    receiver_batch both[2];
    prepare(setup, tile, receivers, n_receivers, &both[0]);
    for (size_t done = 0, turn = 0; done < n_receivers; turn = 1 - turn) {
        done += both[turn].count;
        prepare(setup, tile, receivers + done, n_receivers - done, &both[1 - turn]);
        spread_batch(&both[turn], &both[1 - turn], values);
    }
}
