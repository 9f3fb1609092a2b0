/* The pulse and the noise, from the spectrum of the echoes: the tissue's own is flat. */
#pragma once
#include "beamform/baseband.h"

#include <fftw3.h>

enum { ULM_SPECTRUM_POINTS = 64 };

typedef struct {
    double power[ULM_SPECTRUM_POINTS]; /* at most 1, at ulm_spectrum_offset() from the centre
                                          frequency */
    double half_band_hz;
    double echo_density,
        noise_density; /* per hertz, of the analytic signal: at the pulse's peak, and anywhere */
} ulm_pulse;

static inline double ulm_spectrum_offset(const ulm_pulse *pulse, int point) {
    return pulse->half_band_hz * ((2.0 * point + 1) / ULM_SPECTRUM_POINTS - 1);
}

typedef struct {
    const ulm_beamform_job *job;
    size_t first, length, count; /* of the stretches, which overlap by half */
    double *powers;              /* (stretch, frequency) */
    double traces;
    float complex *buffer;
    fftwf_plan plan;
} ulm_echo_spectrum;

/** Of the samples that the baseband covers. Borrows the job. */
ulm_echo_spectrum ulm_echo_spectrum_new(const ulm_beamform_job *job, const ulm_baseband *baseband);
void ulm_echo_spectrum_clear(ulm_echo_spectrum *spectrum);

/** Adds the first lane of a channel, as it was recorded. */
void ulm_echo_spectrum_add(ulm_echo_spectrum *spectrum, const ulm_lanes *samples);

/** Its echo density is 0 if all was silent. */
ulm_pulse ulm_pulse_of(const ulm_echo_spectrum *spectrum);

/** Its impulse response, per second. */
double complex ulm_pulse_response(const ulm_pulse *pulse, double time_s);

/** How long that lasts to each side. */
double ulm_pulse_reach(const ulm_pulse *pulse);
