/* Complex arithmetic that reads the same in C and in CUDA C++. */
#pragma once
#include "base/number_type.h"
#include "kernels/setups.h"

#ifdef __CUDA_ARCH__
#define EACH_IN_REGISTERS _Pragma("unroll")
#else
#define EACH_IN_REGISTERS
#endif

typedef struct __attribute__((aligned(8))) {
    float re, im;
} ulm_pair;

/** One sample in two consecutive frames: the most that a thread loads at once. */
typedef struct __attribute__((aligned(16))) {
    ulm_pair frame[2];
} ulm_twin;

enum { ULM_GROUP_TWINS = ULM_LANE_FRAMES / 2 };

EVERYWHERE ulm_pair pair_of(float re, float im) {
    const ulm_pair made = {re, im};
    return made;
}

EVERYWHERE ulm_pair scaled(ulm_pair a, float by) {
    return pair_of(a.re * by, a.im * by);
}

EVERYWHERE float power_of(ulm_pair a) {
    return a.re * a.re + a.im * a.im;
}

EVERYWHERE void add_multiple(ulm_pair *sum, ulm_pair a, float by) {
    *sum = pair_of(sum->re + a.re * by, sum->im + a.im * by);
}

EVERYWHERE void add_product(ulm_pair *sum, ulm_pair a, ulm_pair b) {
    *sum = pair_of(sum->re + a.re * b.re - a.im * b.im, sum->im + a.re * b.im + a.im * b.re);
}

EVERYWHERE ulm_pair product(ulm_pair a, ulm_pair b) {
    return pair_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/** exp(i 2 pi cycles) */
EVERYWHERE ulm_pair turned(float cycles) {
    const float radians = 6.2831853F * (cycles - rintf(cycles));
#ifdef __CUDA_ARCH__
    return pair_of(__cosf(radians), __sinf(radians));
#else
    return pair_of(cosf(radians), sinf(radians));
#endif
}

/** For memory that the kernel does not write. */
EVERYWHERE ulm_twin read_twin(const ulm_twin *from) {
#ifdef __CUDA_ARCH__
    const float4 read = __ldg((const float4 *)from);
    return {{{read.x, read.y}, {read.z, read.w}}};
#else
    return *from;
#endif
}

/** For a sum that other threads add to. */
EVERYWHERE void add_shared(ulm_pair *sum, ulm_pair a) {
#ifdef __CUDA_ARCH__
    atomicAdd(&sum->re, a.re);
    atomicAdd(&sum->im, a.im);
#else
    add_multiple(sum, a, 1);
#endif
}
