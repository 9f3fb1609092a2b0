/* The two stages of the row-column sum. */
#include "kernels/vector/delay.h"

enum { MOST_VECS = VEC_FLOATS == 16 ? 12 : 4 }; /* two sums each stay in registers */

void KERNEL(delay_lines)(const ulm_das_setup *setup, const float *aside, const float *below,
                         size_t count, ulm_line_delay *delays) {
    for (size_t first = 0; first < count; first += VEC_FLOATS) {
        const vec dx = load(aside + first), dz = load(below + first),
                  way = square_root(dx * dx + dz * dz);
        const int_vec sample = __builtin_convertvector(way, int_vec);
        const vec late = way - __builtin_convertvector(sample, vec);
        vec cosine, sine;
        turn(way * setup->cycles_per_sample, &cosine, &sine);
        if (setup->taper > 0) {
            const vec shade = window(dx * (2 * setup->f_number) / (dz + 1e-6F), setup->taper);
            cosine *= shade;
            sine *= shade;
        }
        for (size_t i = 0; i < VEC_FLOATS && first + i < count; i++) {
            ulm_line_delay *d = &delays[first + i];
            *d = (ulm_line_delay){d->first + sample[i], late[i], cosine[i], sine[i]};
        }
    }
}

/* Consecutive sums share each line's fraction and rotation, and all but one of its samples. */
INLINE void sum_run(const ulm_lanes *samples, ptrdiff_t shift, const ulm_line_delay *delays,
                    size_t n_delays, size_t first_vec, size_t vecs, ulm_lanes *sums) {
    vec by_cosine[MOST_VECS] = {0}, by_sine[MOST_VECS] = {0};
    for (const ulm_line_delay *d = delays; d < delays + n_delays; d++) {
        const vec *from = (const vec *)(samples + (shift + d->first)) + first_vec;
        UNROLLED
        for (size_t i = 0; i < vecs; i++) {
            const vec echo = from[i] + d->late * (from[i + VECS_PER_LANES] - from[i]);
            by_cosine[i] += d->cosine * echo;
            by_sine[i] += d->sine * echo;
        }
    }
    UNROLLED
    for (size_t i = 0; i < vecs; i++)
        ((vec *)(sums + (first_vec + i) / VECS_PER_LANES *
                            ULM_ROWS_AT_ONCE))[(first_vec + i) % VECS_PER_LANES] =
            plus_i_times(by_cosine[i], by_sine[i]);
}

void KERNEL(sum_lines)(const ulm_lanes *samples, ptrdiff_t shift, const ulm_line_delay *delays,
                       size_t n_delays, size_t count, ulm_lanes *sums) {
    const size_t total = count * VECS_PER_LANES, runs = (total + MOST_VECS - 1) / MOST_VECS;
    for (size_t run = 0, first = 0, vecs = 0; run < runs; run++, first += vecs) {
        vecs = (total - first) / (runs - run);
        UNROLLED
        for (size_t known = 1; known <= MOST_VECS; known++) /* one copy of the loop per length */
            if (vecs == known)
                sum_run(samples, shift, delays, n_delays, first, known, sums);
    }
}

void KERNEL(add_row_terms)(const ulm_lanes *sums, const ulm_row_term *terms, size_t n_terms,
                           size_t rows, ulm_lanes *out, size_t out_stride) {
    enum { AT_ONCE = VEC_FLOATS == 16 ? 8 : 4, TAP_STRIDE = ULM_ROWS_AT_ONCE * VECS_PER_LANES };
    for (size_t first = 0; first < rows * VECS_PER_LANES; first += AT_ONCE) {
        vec by_cosine[AT_ONCE] = {0}, by_sine[AT_ONCE] = {0};
        for (const ulm_row_term *term = terms; term < terms + n_terms; term++) {
            const vec *from = (const vec *)(sums + term->first) + first;
            UNROLLED
            for (size_t i = 0; i < AT_ONCE; i++) {
                vec value = term->weights[0] * from[i];
                UNROLLED
                for (size_t t = 1; t < ULM_ROW_TAPS; t++)
                    value += term->weights[t] * from[t * TAP_STRIDE + i];
                by_cosine[i] += term->cosine * value;
                by_sine[i] += term->sine * value;
            }
        }
        UNROLLED
        for (size_t i = 0; i < AT_ONCE; i++)
            if (first + i < rows * VECS_PER_LANES)
                ((vec *)(out + (first + i) / VECS_PER_LANES *
                                   out_stride))[(first + i) % VECS_PER_LANES] +=
                    plus_i_times(by_cosine[i], by_sine[i]);
    }
}
