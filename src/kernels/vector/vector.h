/* What the per-instruction-set sources share: the native vector, and their own names. Complex
 * numbers stay interleaved, re then im. */
#pragma once
#include "kernels/kernels.h"

#if defined(__AVX512F__)
#define VEC_FLOATS 16
#define EACH_PAIR(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#define EACH_QUAD(f) f(0), f(1), f(2), f(3)
#elif defined(__AVX2__)
#define VEC_FLOATS 8
#define EACH_PAIR(f) f(0), f(1), f(2), f(3)
#define EACH_QUAD(f) f(0), f(1)
#else
#define VEC_FLOATS 4
#define EACH_PAIR(f) f(0), f(1)
#define EACH_QUAD(f) f(0)
#endif

enum { VEC_PAIRS = VEC_FLOATS / 2, VECS_PER_LANES = ULM_LANE_FRAMES / VEC_PAIRS };

typedef float vec __attribute__((vector_size(4 * VEC_FLOATS), may_alias));
typedef float unaligned_vec __attribute__((vector_size(4 * VEC_FLOATS), aligned(4), may_alias));
typedef int32_t int_vec __attribute__((vector_size(4 * VEC_FLOATS)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (int_vec){__VA_ARGS__})
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

INLINE vec load(const void *from) {
    return *(const unaligned_vec *)from;
}

INLINE void store(void *to, vec value) {
    *(unaligned_vec *)to = value;
}

/** For a matrix that is walked a column at a time, which the processor's own prefetch cannot
 * follow. */
INLINE void fetch_next_column(const ulm_lanes *entry) {
    __builtin_prefetch(entry + 2, 0, 2);
}

INLINE vec swap_pairs(vec v) {
#define SWAPPED(i) 2 * (i) + 1, 2 * (i)
    return SHUFFLE(v, v, EACH_PAIR(SWAPPED));
}

/** a + i b */
INLINE vec plus_i_times(vec a, vec b) {
#define SIGNS(i) -1.0F, 1.0F
    return a + swap_pairs(b) * (vec){EACH_PAIR(SIGNS)};
}

INLINE vec times(vec v, float complex factor) {
    return plus_i_times(v * crealf(factor), v * cimagf(factor));
}

/** Each pair's real part, twice over. */
INLINE vec real_parts(vec v) {
#define REAL_PARTS(i) 2 * (i), 2 * (i)
    return SHUFFLE(v, v, EACH_PAIR(REAL_PARTS));
}

INLINE vec imaginary_parts(vec v) {
#define IMAGINARY_PARTS(i) 2 * (i) + 1, 2 * (i) + 1
    return SHUFFLE(v, v, EACH_PAIR(IMAGINARY_PARTS));
}

INLINE float complex sum_of_pairs(vec v) {
    float re = 0, im = 0;
    UNROLLED
    for (int i = 0; i < VEC_FLOATS; i += 2) {
        re += v[i];
        im += v[i + 1];
    }
    return __builtin_complex(re, im);
}

/** `value` where the mask, the result of a comparison, is set; else 0. */
INLINE vec where(int_vec mask, vec value) {
    return (vec)(mask & (int_vec)value);
}

INLINE vec magnitude(vec v) {
    return (vec)((int_vec)v & INT32_MAX);
}

INLINE vec positive_part(vec v) {
    return where(v > 0, v);
}

INLINE vec square_root(vec v) {
    for (int i = 0; i < VEC_FLOATS; i++) /* becomes one instruction */
        v[i] = __builtin_sqrtf(v[i]);
    return v;
}

/** cos and sin of 2 pi cycles, within 1e-5, for |cycles| < 2^22. */
INLINE void turn(vec cycles, vec *cosine, vec *sine) {
    const float rounder = 12582912.0F; /* 1.5 * 2^23 */
    const vec x = cycles - ((cycles + rounder) - rounder), x2 = x * x;
    /* Of half the angle, where short series are enough. */
    const vec s = x * (3.1415820F + x2 * (-5.1671429F + x2 * (2.5418990F - x2 * 0.5546362F)));
    const vec c =
        0.99999995F + x2 * (-4.9347929F + x2 * (4.0584120F + x2 * (-1.3318801F + x2 * 0.2196968F)));
    *cosine = c * c - s * s;
    *sine = 2 * s * c;
}

/* ULM_ISA, which the build sets, ends the name of each kernel. */
#define JOINED(name, isa) name##_##isa
#define NAMED(name, isa) JOINED(name, isa)
#define KERNEL(name) NAMED(ulm_##name, ULM_ISA)

// clang-format off
#define EACH_KERNEL(f)                                                                             \
    f(to_floats) f(to_complex) f(delay_and_spread) f(delay_tile)                                   \
    f(to_lanes) f(from_lanes) f(apply_banded) f(copy_lanes) f(add_scaled) f(scale_lanes)           \
    f(delay_and_sum) f(delay_lines) f(sum_lines) f(add_row_terms) f(migrate) f(sum_harmonics)      \
    f(all_finite) f(mean_power) f(damp_outliers) f(multiply) f(blur) f(find_above)                 \
    f(correlate) f(sum_products) f(add_roots) f(taps_at) f(interpolate) f(add_shifted)          \
    f(multiply_rows) f(sum_outer_products)
// clang-format on
#define DECLARED(name) __typeof__(*((ulm_kernels *)0)->name) KERNEL(name);
EACH_KERNEL(DECLARED)
