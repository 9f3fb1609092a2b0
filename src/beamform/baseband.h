/* One banded matrix takes recorded samples to those that a method sums: it demodulates, filters,
 * resamples and crops in a single pass. */
#pragma once
#include "beamform/method.h"

/** Sample k is at first_s + k / rate_hz; times exp(i 2 pi carrier_hz k / rate_hz), it is the
 *  analytic echo. Outside the recording it is 0. */
typedef struct {
    double first_s, rate_hz, carrier_hz;
    size_t count;
    bool as_recorded; /* these are the recording's own samples, unfiltered */
} ulm_baseband;

/** How far from the centre frequency the echoes are kept. */
double ulm_half_band(const ulm_beamform_job *job);

/** The samples that the job's grid needs, and `spare` more at each end, close enough together for
 *  linear interpolation. */
ulm_baseband ulm_baseband_for_sums(const ulm_beamform_job *job, int spare);

/** The same, but IQ that needs no filter keeps its own samples. */
ulm_baseband ulm_baseband_for_das(const ulm_beamform_job *job);

static inline double ulm_sample_at(const ulm_baseband *baseband, double time_s) {
    return (time_s - baseband->first_s) * baseband->rate_hz;
}

ulm_banded ulm_baseband_matrix(const ulm_beamform_job *job, const ulm_baseband *baseband);
void ulm_banded_clear(ulm_banded *matrix);
