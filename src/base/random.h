/* Seeded random numbers (SplitMix64). A stream is named by what it is for, never by a rank, so any
 * split of the work draws the same numbers. */
#pragma once
#include <complex.h>
#include <math.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} ulm_random;

static inline uint64_t ulm_random_bits(ulm_random *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static inline ulm_random ulm_random_stream(uint64_t seed, uint64_t name) {
    ulm_random random = {seed};
    random.state = ulm_random_bits(&random) ^ name;
    return (ulm_random){ulm_random_bits(&random)};
}

/** Never equal to either end. */
static inline double ulm_uniform(ulm_random *random, double low, double high) {
    return low + (high - low) * ((double)(ulm_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

static inline double ulm_exponential(ulm_random *random) {
    return -log(ulm_uniform(random, 0, 1));
}

static inline double ulm_normal(ulm_random *random) {
    const double radius = sqrt(-2 * log(ulm_uniform(random, 0, 1)));
    return radius * cos(ulm_uniform(random, 0, 2 * M_PI));
}

/** With a mean power of 1, by Marsaglia's polar method. */
static inline float complex ulm_complex_normal(ulm_random *random) {
    for (;;) {
        const uint64_t bits = ulm_random_bits(random);
        const float x = (float)(int32_t)bits * 0x1p-31F,
                    y = (float)(int32_t)(bits >> 32) * 0x1p-31F;
        const float square = x * x + y * y;
        if (square > 0 && square < 1)
            return __builtin_complex(x, y) * sqrtf(-logf(square) / square);
    }
}
