/* Dynamic ULM: each segment's speed through the cardiac cycle. */
#pragma once
#include "dynamics/heartbeat.h"
#include "vessels/network.h"

enum { ULM_HARMONICS = 4, ULM_CYCLE_POINTS = 32 };

/** The Fourier series of the logarithm of the speed, scaled so that the speed's mean is 1. */
typedef struct {
    double level, terms[2 * ULM_HARMONICS];
    bool known;
} ulm_waveform;

typedef struct {
    double (
        *waves)[2 * ULM_HARMONICS]; /* the series' cosines and sines in each frame; 0 if ungated */
    ulm_waveform *segments, all;
} ulm_pulses;

/** Also sets the segments' pulsatility. Collective. Clear the pulses on failure too. */
ulm_status ulm_measure_pulses(const ulm_track_source *source, const ulm_cardiac_phases *heartbeat,
                              ulm_network *network, ulm_pulses *pulses, ulm_error *err);
void ulm_pulses_clear(ulm_pulses *pulses);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_pulses, ulm_pulses_clear)

/** The speed over its mean, at a phase in cycles. */
double ulm_waveform_at(const ulm_waveform *waveform, double phase);

/** Gosling's index: the highest speed less the lowest, over the mean. */
double ulm_pulsatility_index(const ulm_waveform *waveform);

/** For a ulm_pulsation whose context is the pulses. */
double ulm_pulse_factor(const void *pulses, size_t segment, int64_t frame);
