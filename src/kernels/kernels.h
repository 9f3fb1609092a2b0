/* The arithmetic that the stages spend their time in: no MPI and no files. Each source here is
 * compiled once per instruction set, and the stages call through the table of the best one. */
#pragma once
#include "base/number_type.h"
#include "kernels/setups.h"

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Frames in the lanes ------------------------------------------------------------------------- */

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

/** For each voxel of a tile: the sample before its echo, the fraction past that sample, and the
 *  carrier's phase there times the receiver's weight. */
typedef struct {
    _Alignas(64) uint32_t offset[ULM_TILE_VOXELS]; /* in bytes */
    float late[ULM_TILE_VOXELS], cosine[ULM_TILE_VOXELS], sine[ULM_TILE_VOXELS];
} ulm_tile_delays;

/* The two-stage sum ---------------------------------------------------------------------------- */

/** The way back from a row of voxels to a line. */
typedef struct {
    int32_t first; /* the line's sample before the echo, for a wave sent at sample 0 */
    float late, cosine, sine;
} ulm_line_delay;

/* f-k ------------------------------------------------------------------------------------------ */

enum { ULM_HARMONIC_BLOCK = 8 };

/** Cosines and sines for outputs spread evenly about 0: (block, harmonic from 0, output in the
 * block, cos and sin) at the distances of the first half from the middle. Harmonic 0's cosine is
 * 1/2. */
typedef struct {
    size_t harmonics, outputs;
    float *table;
} ulm_harmonics;

/* Sub-voxel interpolation  --------------------------------------------------------------------- */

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

/* Networks ------------------------------------------------------------------------------------- */

enum { ULM_CHANNEL_GROUP = 16 };

/** The sites that one tap of a convolution joins: row from[i] of `in` to row to[i] of `out`. No row
 *  of `out` comes twice, and `outputs` is a multiple of ULM_CHANNEL_GROUP. */
typedef struct {
    const float *in;
    float *out;
    const uint32_t *from, *to;
    size_t count, inputs, outputs;
} ulm_joined_rows;

typedef struct {
    const char *name;

    /** out[i * out_stride] = scale times the number that is i * stride bytes after `from`. */
    void (*to_floats)(ulm_number_type type, const char *from, ptrdiff_t stride, size_t count,
                      float scale, float *out, size_t out_stride);

    /** The same for both parts, with `sign` on the imaginary one, which may be NULL. */
    void (*to_complex)(ulm_number_type type, const char *real, const char *imaginary,
                       ptrdiff_t stride, size_t count, float sign, float complex *out);

    /** Transposes 16 rows of `count` floats (re and im of frame 0, then of frame 1...) into lanes.
     *  Returns the sum of magnitudes: 0 for silence, not finite if any sample is not. */
    float (*to_lanes)(const float *const rows[2 * ULM_LANE_FRAMES], size_t count, ulm_lanes *out);

    /** The way back, for the first `frames` lanes: frame f of in[i * stride] goes to
     *  out[f * frame_stride + i]. */
    void (*from_lanes)(const ulm_lanes *in, size_t stride, size_t count, float complex *out,
                       size_t frame_stride, size_t frames);

    void (*apply_banded)(const ulm_banded *matrix, const ulm_lanes *in, ulm_lanes *out,
                         size_t out_stride);

    void (*copy_lanes)(const ulm_lanes *in, size_t in_stride, size_t count, ulm_lanes *out,
                       size_t out_stride);

    /** out[i] += weight in[i] */
    void (*add_scaled)(const ulm_lanes *in, size_t count, float weight, ulm_lanes *out);

    /** out[i] = gain weights[i] in[i], or += if `add`. */
    void (*scale_lanes)(const ulm_lanes *in, const float *weights, float complex gain, size_t count,
                        bool add, ulm_lanes *out);

    /** Adds the receivers' delayed, rotated samples to `sums`: (voxel, group). */
    void (*delay_and_sum)(const ulm_das_setup *setup, const ulm_tile *tile,
                          const ulm_receiver *receivers, size_t n_receivers, ulm_lanes *sums);

    /** Its adjoint, for one group: adds the voxels' echoes to the receivers' samples. */
    void (*delay_and_spread)(const ulm_das_setup *setup, const ulm_tile *tile,
                             const ulm_receiver *receivers, size_t n_receivers,
                             const ulm_lanes *values);

    /** The delays that those two use. */
    void (*delay_tile)(const ulm_das_setup *setup, const ulm_tile *tile,
                       const ulm_receiver *receiver, ulm_tile_delays *delays);

    /** Completes delays whose `first` is their line's sample 0, from the row's distances to the
     * lines, in samples. Those arrays are padded to a multiple of 16. */
    void (*delay_lines)(const ulm_das_setup *setup, const float *aside, const float *below,
                        size_t count, ulm_line_delay *delays);

    /** The sums over the lines for waves sent at samples `shift` and on, ULM_ROWS_AT_ONCE apart. */
    void (*sum_lines)(const ulm_lanes *samples, ptrdiff_t shift, const ulm_line_delay *delays,
                      size_t n_delays, size_t count, ulm_lanes *sums);

    /** Adds the terms to one voxel of each row. */
    void (*add_row_terms)(const ulm_lanes *sums, const ulm_row_term *terms, size_t n_terms,
                          size_t rows, ulm_lanes *out, size_t out_stride);

    /** Adds a shot's spectrum over time to a column's over depth: (component, kz), folded into one
     *  period. False if it has nothing there. */
    bool (*migrate)(const ulm_fk_setup *setup, const ulm_fk_column *column, const ulm_fk_shot *shot,
                    const ulm_lanes *spectrum, ulm_lanes *out);

    /** Sums harmonics -n to n at each output. The scratch holds 2 n + 2. */
    void (*sum_harmonics)(const ulm_harmonics *harmonics, const ulm_lanes *in, size_t in_stride,
                          float gain, ulm_lanes *scratch, ulm_lanes *out, size_t out_stride);

    /** Whether no value is NaN or infinite. */
    bool (*all_finite)(const float complex *values, size_t count);

    /** The mean power of each voxel over some frames, and the mean of its log2: within 0.008, and
     *  -127 for 0. */
    void (*mean_power)(const float complex *values, size_t voxels, size_t frames,
                       size_t frame_stride, float *mean, float *mean_log2);

    /** out[i] = values[i] / (1 + |values[i]|^2 scales[i]); adds those factors to `weights`. */
    void (*damp_outliers)(const float complex *values, const float *scales, size_t count,
                          float complex *out, float *weights);

    /** out[i] = a[i] b[i] */
    void (*multiply)(const float complex *a, const float complex *b, size_t count,
                     float complex *out);

    /** out[i] = the sum over the frames of a[i] conj(b[i]) */
    void (*correlate)(const float complex *a, const float complex *b, size_t count, size_t frames,
                      size_t frame_stride, float complex *out);

    /** out[i] = the sum over t of weights[t * count + i] terms[t][i]; `out` is none of the terms.
     */
    void (*sum_products)(const float complex *const *terms, const float complex *weights,
                         size_t n_terms, size_t count, float complex *out);

    /** sums[i] += values[i] / sqrt(|values[i]|) */
    void (*add_roots)(const float complex *values, size_t count, float complex *sums);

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

    /** Adds each row of `in` times the weights, (input, output), to its row of `out`. */
    void (*multiply_rows)(const ulm_joined_rows *rows, const float *weights);

    /** Adds the outer product of each pair of rows to `sums`: (input, output). */
    void (*sum_outer_products)(const ulm_joined_rows *rows, float *sums);
} ulm_kernels;

/** The fastest table that this processor runs, or the one named in VASCULUM_KERNELS. */
const ulm_kernels *ulm_best_kernels(void);

/** Every table that this processor runs, fastest first; NULL-ended. */
const ulm_kernels *const *ulm_all_kernels(void);
