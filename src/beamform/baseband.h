/* One banded matrix takes recorded samples to those that a method sums: it demodulates, filters,
 * resamples and crops in a single pass. */
#pragma once
#include "beamform/method.h"

/** Sample k is at first_s + k / rate_hz; times exp(i 2 pi carrier_hz k / rate_hz), it is the
 *  analytic echo. */
typedef struct {
    double first_s, rate_hz, carrier_hz;
    size_t count;
    double half_band_hz; /* little echo lies further from the carrier than this */
} ulm_baseband;

/** The samples that the job's grid needs, at `oversampling` times the rate that just holds the
 *  pulse. With 0, IQ that needs no filter keeps its own samples. */
ulm_baseband ulm_baseband_for(const ulm_beamform_job *job, double oversampling);

ulm_banded ulm_baseband_matrix(const ulm_beamform_job *job, const ulm_baseband *baseband);
void ulm_banded_clear(ulm_banded *matrix);
