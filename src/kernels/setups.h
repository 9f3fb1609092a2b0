/* What the processor's kernels and the GPU's are both told, and the scalar formulas that they
 * share. This is C that is also CUDA C++. */
#pragma once
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define EVERYWHERE static __host__ __device__ __forceinline__
#else
#define EVERYWHERE static inline __attribute__((always_inline))
#endif

/** Within 0.008, and -127 for 0. A float's bits are its logarithm, linear within an octave; a
 * parabola mends that. */
EVERYWHERE float ulm_rough_log2(float value) {
    int32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const float within = (float)(bits & 0x7fffff) * 0x1p-23F;
    return (float)bits * 0x1p-23F - 127 + 0.3466F * within * (1 - within);
}

/* Sums of delayed samples. Lengths are in samples ---------------------------------------------- */

typedef struct {
    float position[3];
    float half_length[2]; /* of a line, along x and y */
    const void *samples;  /* on the CPU, lanes: (sample, group) */
    float late,
        slope[3]; /* on the CPU, a further delay: late + slope . (voxel - the tile's first) */
} ulm_receiver;

typedef struct {
    float f_number;
    float taper;             /* the share of the aperture that the window's cosine takes */
    float cycles_per_sample; /* of the carrier, whose phase is 0 at sample 0 */
    int n_samples;
    size_t groups;       /* of eight frames */
    float element_width; /* in wavelengths; if over 0, its sensitivity replaces the window */
} ulm_das_setup;

enum { ULM_ROWS_AT_ONCE = 8, ULM_ROW_TAPS = 4 };

/** One shot's share of a voxel, the same in every row. */
typedef struct {
    uint32_t first; /* of the first stage's sums */
    float weights[ULM_ROW_TAPS];
    float cosine, sine;
} ulm_row_term;

/* f-k. Frequencies are in cycles per wavelength, so the carrier's k is 1 ---------------------- */

enum { ULM_FK_TAPS = 4, ULM_FK_DEGREE = 4 };

typedef struct {
    float kz_step, lowest, highest;    /* the last two bound k */
    float bins_per_k;                  /* of the data's spectrum, whose bin 0 is the carrier */
    float cycles_per_k, cycles_per_kz; /* phases that move the origins of time and depth */
    float edge[2],
        per_slope[2]; /* of the aperture: where its cosine ends, and that cosine's cycles */
    float polynomials[ULM_FK_TAPS][ULM_FK_DEGREE + 1]; /* the taps, by the fraction less a half */
    int time_period, depth_period;
    size_t components, n_shots;
    bool is_flat; /* a linear array's image */
} ulm_fk_setup;

typedef struct {
    float kx, ky;
    float cycles;
} ulm_fk_column;

typedef struct {
    float direction[3];
    const float *mix; /* into each component; they are n_shots apart */
} ulm_fk_shot;

/* The kz between which the band and the aperture can hold anything; false if there are none. */
EVERYWHERE bool ulm_kz_range(const ulm_fk_setup *s, const ulm_fk_column *column, const float n[3],
                             int range[2]) {
    const float lateral[2] = {column->kx, column->ky};
    float k[2] = {s->lowest, s->highest}, kz[2];
    for (int axis = 0; axis < 2; axis++) {
        const float widest =
            s->edge[axis] / sqrtf(1 + s->edge[axis] * s->edge[axis]) + fabsf(n[axis]);
        k[0] = fabsf(lateral[axis]) > k[0] * widest ? fabsf(lateral[axis]) / widest : k[0];
    }
    for (int end = 0; end < 2; end++) {
        const float x = lateral[0] - k[end] * n[0], y = lateral[1] - k[end] * n[1];
        const float square = k[end] * k[end] - x * x - y * y;
        kz[end] = k[end] * n[2] + sqrtf(square > 0 ? square : 0);
        range[end] = (int)(kz[end] / s->kz_step) + 1;
    }
    return k[0] < k[1] && range[0] < range[1];
}

/* The clutter filter's refit of the voxels that a bubble crosses ------------------------------- */

typedef struct {
    float least_log2;    /* of a crossed voxel's mean power over its geometric mean */
    float outlier_power; /* over the geometric mean: a frame that gets half weight */
    float over_relaxation;
    int steps;
} ulm_refit_setup;

EVERYWHERE bool ulm_is_crossed(const ulm_refit_setup *s, float mean, float mean_log2) {
    return log2f(mean) - mean_log2 > s->least_log2 && mean_log2 > -100;
}

/** Reweighted least squares, with the normal matrix taken as the mean weight. A step of under 2
 * cannot diverge. */
EVERYWHERE float ulm_refit_step(const ulm_refit_setup *s, size_t frames, float weights) {
    return fminf(s->over_relaxation * (float)frames / weights, 1.9F);
}
