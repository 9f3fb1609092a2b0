/* The arithmetic that the stages spend their time in: no MPI and no files. Each source here is
 * compiled once per instruction set, and the stages call through the table of the best one. */
#pragma once
#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Frames in the lanes ------------------------------------------------------------------------- */

enum { ULM_LANE_FRAMES = 8 };

/** One sample or voxel in eight consecutive frames. They share every delay and weight, so
 *  beamforming needs no gather. */
typedef struct {
    _Alignas(64) float complex frame[ULM_LANE_FRAMES];
} ulm_lanes;

/** Output k is the sum over t of weights[k][t] times input first[k] + t. */
typedef struct {
    size_t outputs, taps;
    int *first;
    float complex *weights;
} ulm_banded;

/* Delay-and-sum ------------------------------------------------------------------------------- */

enum { ULM_TILE_VOXELS = 64 };

/** Voxels close enough for their samples to stay in the first-level cache. Lengths here are in
 *  samples: metres times the sampling frequency over the sound speed. */
typedef struct {
    _Alignas(64) float position[3][ULM_TILE_VOXELS];
    float sent[ULM_TILE_VOXELS]; /* the sample at which the wave reaches the voxel */
} ulm_tile;

typedef struct {
    float position[3];
    float half_length[2];     /* of a line, along x and y */
    const ulm_lanes *samples; /* (sample, group) */
} ulm_receiver;

typedef struct {
    float f_number;
    float taper;             /* the share of the aperture that the window's cosine takes */
    float cycles_per_sample; /* of the carrier, whose phase is 0 at sample 0 */
    int n_samples;
    size_t groups; /* of eight frames */
} ulm_das_setup;

/* Sub-voxel interpolation --------------------------------------------------------------------- */

/** The taps of a point at voxel v + f, with 0 <= f < 1, lie on v - 3 to v + 4. */
enum { ULM_TAPS = 8, ULM_TAPS_BEFORE = 3 };

/** Weights for a value and its first two derivatives, each stored twice: for re and im. */
typedef struct {
    _Alignas(64) float weight[3][2 * ULM_TAPS];
} ulm_taps;

typedef struct {
    float complex value, slope[3], curvature[3][3];
} ulm_local_shape;

/** Strides of a volume, in voxels. */
typedef struct {
    size_t row, plane;
} ulm_strides;

/** Adds `gain` times a box of `from`, moved by a fraction of a voxel, to a box of `to`. */
typedef struct {
    const float complex *from; /* the first tap of the first voxel */
    float complex *to;
    ulm_strides from_strides, to_strides;
    int size[3];
    float complex gain;
    float *scratch; /* ULM_SHIFT_SCRATCH floats */
} ulm_shift;

#define ULM_SHIFT_SCRATCH(width, height) (2 * ((width) + 3 * ULM_TAPS) * ((height) + ULM_TAPS + 1))

typedef struct {
    const char *name;

    /** Transposes 16 rows of `count` floats (re and im of frame 0, then of frame 1...) into lanes.
     *  Returns the sum of magnitudes: 0 for silence, not finite if any sample is not. */
    float (*to_lanes)(const float *const rows[2 * ULM_LANE_FRAMES], size_t count, ulm_lanes *out);

    /** The way back, for the first `frames` lanes: frame f of in[i * stride] goes to
     *  out[f * frame_stride + i]. */
    void (*from_lanes)(const ulm_lanes *in, size_t stride, size_t count, float complex *out,
                       size_t frame_stride, size_t frames);

    void (*apply_banded)(const ulm_banded *matrix, const ulm_lanes *in, ulm_lanes *out,
                         size_t out_stride);

    /** Adds the receivers' delayed, rotated samples to `sums`: (voxel, group). */
    void (*delay_and_sum)(const ulm_das_setup *setup, const ulm_tile *tile,
                          const ulm_receiver *receivers, size_t n_receivers, ulm_lanes *sums);

    /** Whether no value is NaN or infinite. */
    bool (*all_finite)(const float complex *values, size_t count);

    /** The mean power of each voxel over some frames, and the mean of its log2: within 0.005, and
     *  -127 for 0. */
    void (*mean_power)(const float complex *values, size_t voxels, size_t frames,
                       size_t frame_stride, float *mean, float *mean_log2);

    /** out[i] = values[i] / (1 + |values[i]|^2 scales[i]); adds those factors to `weights`. */
    void (*damp_outliers)(const float complex *values, const float *scales, size_t count,
                          float complex *out, float *weights);

    /** out[i] = a[i] b[i] */
    void (*multiply)(const float complex *a, const float complex *b, size_t count,
                     float complex *out);

    /** out[i] = the sum over t of weights[t] in[i + t * stride] */
    void (*blur)(const float complex *in, size_t stride, const float *weights, size_t taps,
                 size_t count, float complex *out);

    /** Lists the values whose power is over the threshold, and returns how many there are. */
    size_t (*find_above)(const float complex *values, size_t count, float threshold,
                         uint32_t *found);

    void (*taps_at)(float fraction, ulm_taps *taps);

    /** The value, gradient and Hessian between voxels, from the 8 x 8 x 8 around. */
    void (*interpolate)(const float complex *first_tap, ulm_strides strides, const ulm_taps taps[3],
                        ulm_local_shape *shape);

    /** Reads up to 15 voxels past the last tap of each row, and rewrites up to 7 past its end. */
    void (*add_shifted)(const ulm_shift *shift, const ulm_taps taps[3]);
} ulm_kernels;

/** The fastest table that this processor runs, or the one named in VASCULUM_KERNELS. */
const ulm_kernels *ulm_best_kernels(void);

/** Every table that this processor runs, fastest first; NULL-ended. */
const ulm_kernels *const *ulm_all_kernels(void);
