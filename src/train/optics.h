/* The imaging systems that the network learns on, each a spectrum on a small periodic box. */
#pragma once
#include "base/random.h"
#include "localize/calibration.h"

/** What `train --from` measured in a recording. */
typedef struct {
    const ulm_calibration *calibration;
    double snr_db[2]; /* the mean and the spread of its bubbles' */
} ulm_measured;

/** In voxels: the PSF widths that the broad prior spans, on each axis. */
extern const double ulm_prior_widths[3][2];

typedef struct {
    ulm_box box;
    float *power; /* in the order of an FFT; it sums to 1 */
} ulm_spectrum;

/** One from the broad prior, or if `measured` is given, that of some place in its volume. */
ulm_spectrum ulm_random_spectrum(const ulm_measured *measured, ulm_random *random);

static inline void ulm_spectrum_clear(ulm_spectrum *spectrum) {
    g_clear_pointer(&spectrum->power, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_spectrum, ulm_spectrum_clear)

/** Radians a voxel at an index of an FFT. */
static inline double ulm_frequency(int index, int size) {
    return 2 * M_PI * (2 * index < size ? index : index - size) / size;
}

/** In place, unscaled; `sign` is that of the exponent. */
void ulm_transform_box(ulm_box box, int sign, float complex *values);

static inline double ulm_log_uniform(ulm_random *random, double low, double high) {
    return exp(ulm_uniform(random, log(low), log(high)));
}
