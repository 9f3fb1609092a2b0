/* The rate is that at which the bubbles' speeds rise and fall together: the tissue moves far more
 * with breathing than with the heart. The tissue then gives the phase, if it keeps time with the
 * flow. */
#include "dynamics/heartbeat.h"

#include "base/random.h"
#include "parallel/world.h"

enum { GROUPS = 8 }; /* of tracks, whose disagreement measures the noise */
static const double window_s = 4;

typedef struct {
    const ulm_track_source *source;
    float (*surges)[GROUPS]; /* each frame's sums of log speed, less each track's mean */
    double *linked;          /* tracks that go from the frame before to this one */
} listening;

static void note_surges(void *context, const ulm_track *track) {
    const listening *l = context;
    const size_t group = ulm_random_bits(&(ulm_random){track->first_row}) % GROUPS;
    double mean = 0;
    for (size_t i = 0; i < track->count; i++)
        mean += ulm_log_speed(&track->rows[i]) / (double)track->count;
    for (size_t i = 0; i < track->count; i++) {
        /* In steps that add up exactly, in any order. */
        const double surge = CLAMP(ulm_log_speed(&track->rows[i]) - mean, -1, 1);
        l->surges[track->rows[i].frame][group] += (float)(rint(surge * 1024) / 1024);
        l->linked[track->rows[i].frame] += i > 0;
    }
}

/* The end of the frames from `first` on that are known to follow each other at the frame rate. */
static size_t end_of_run(const listening *l, size_t first, size_t most) {
    const ulm_result_frame *frames = l->source->frames;
    size_t end = first + 1;
    while (end < l->source->n_frames && end - first < most &&
           (frames[end].ensemble == frames[end - 1].ensemble || l->linked[end] > 0) &&
           (frames[end].time_s - frames[end - 1].time_s) * l->source->frame_rate_hz < 1.5)
        end++;
    return end;
}

/* The power that the groups share at a frequency; 0 unless it is beyond chance. */
static double shared_power(const listening *l, double rate_hz) {
    const double complex step = ulm_turn(-rate_hz / l->source->frame_rate_hz);
    const size_t most = (size_t)ceil(window_s * l->source->frame_rate_hz);
    double shared = 0, noise = 0, squared_noise = 0;
    for (size_t first = 0, end = 0; first < l->source->n_frames; first = end) {
        double real[GROUPS] = {0}, imaginary[GROUPS] = {0}, powers = 0;
        double complex wave = 1, sum = 0;
        end = end_of_run(l, first, most);
        for (size_t f = first; f < end; f++, wave *= step)
            for (int g = 0; g < GROUPS; g++) {
                real[g] += creal(wave) * l->surges[f][g];
                imaginary[g] += cimag(wave) * l->surges[f][g];
            }
        for (int g = 0; g < GROUPS; g++) {
            sum += __builtin_complex(real[g], imaginary[g]);
            powers += ulm_square(real[g]) + ulm_square(imaginary[g]);
        }
        const double power = creal(sum * conj(sum)),
                     scatter = (GROUPS * powers - power) / (GROUPS - 1);
        shared += power - scatter;
        noise += scatter;
        squared_noise += scatter * scatter;
    }
    /* A bound on the tail of a weighted chi-squared, at about one in a million. */
    return shared > 5 * sqrt(squared_noise) + 12 * squared_noise / noise ? shared : 0;
}

static double find_rate(const listening *l, const double span_hz[2]) {
    const double spacing_hz = 0.2 / window_s,
                 highest_hz = fmin(span_hz[1], l->source->frame_rate_hz / 4);
    const size_t count = (size_t)fmax((highest_hz - span_hz[0]) / spacing_hz + 1, 0);
    g_autofree double *powers = g_new0(double, count + 1);
    for (size_t i = (size_t)ulm_rank(l->source->comm); i < count;
         i += (size_t)ulm_ranks(l->source->comm))
        powers[i] = shared_power(l, span_hz[0] + (double)i * spacing_hz);
    ulm_sum(l->source->comm, powers, count);
    size_t best = 0;
    for (size_t i = 0; i < count; i++)
        best = powers[i] > powers[best] ? i : best;
    return powers[best] > 0 ? span_hz[0] + (double)best * spacing_hz : NAN;
}

/* The phase at frame `centre` of a sinusoid fitted to the signal, with an offset and a slope, under
 * a Hann window. In cycles; NaN if the signal has too little there. */
static double local_phase(const double *signal, size_t first, size_t end, size_t centre,
                          double period, double cycles) {
    enum { N = 4 };
    const double reach = cycles * period / 2;
    const double complex step = ulm_turn(1 / period), slide = ulm_turn(0.5 / reach);
    const size_t from = (size_t)fmax((double)centre - reach, (double)first);
    double complex wave = ulm_turn(((double)from - (double)centre) / period);
    double complex window = ulm_turn(((double)from - (double)centre) * 0.5 / reach);
    double normal[N * N] = {0}, fit[N] = {0}, frames = 0;
    for (size_t f = from; f < end && (double)f < (double)centre + reach;
         f++, wave *= step, window *= slide) {
        const double terms[N] = {creal(wave), cimag(wave), 1, ((double)f - (double)centre) / reach};
        frames += !isnan(signal[f]);
        for (int i = 0; i < N && !isnan(signal[f]); i++) {
            fit[i] += (1 + creal(window)) * terms[i] * signal[f];
            for (int j = 0; j <= i; j++)
                normal[i * N + j] += (1 + creal(window)) * terms[i] * terms[j];
        }
    }
    if (frames < period || !ulm_cholesky(N, normal))
        return NAN;
    ulm_cholesky_solve(N, normal, fit);
    return atan2(-fit[1], fit[0]) / (2 * M_PI);
}

/* Gives each frame the signal's phase, and returns how strongly the flow follows that. */
static double follow_signal(const listening *l, const double *signal, const double *flow,
                            double rate_hz, double *phases) {
    const double period = l->source->frame_rate_hz / rate_hz, cycles = 6;
    const size_t stride = (size_t)ceil(period / 4);
    double complex locked = 0;
    for (size_t first = 0, end = 0; first < l->source->n_frames; first = end) {
        end = end_of_run(l, first, SIZE_MAX);
        for (size_t from = first; from < end; from += stride) {
            const size_t centre = MIN(from + stride / 2, end - 1);
            const double phase = local_phase(signal, first, end, centre, period, cycles);
            for (size_t f = from; f < MIN(from + stride, end); f++) {
                phases[f] = phase + ((double)f - (double)centre) / period;
                locked += isnan(phase) ? 0 : flow[f] * ulm_turn(phases[f]);
            }
        }
    }
    for (size_t f = 0; f < l->source->n_frames; f++) {
        phases[f] -= carg(locked) / (2 * M_PI);
        phases[f] -= floor(phases[f]);
    }
    return cabs(locked);
}

static ulm_status gate(const listening *l, ulm_cardiac_phases *heartbeat, ulm_error *err) {
    const ulm_column shift_column = {"motion/shift", ULM_COLUMN_FLOAT64, 3};
    const ulm_table shift_table = {&shift_column, 1, sizeof(double[3])};
    const size_t frames = l->source->n_frames;
    g_autoptr(GArray) shifts = ULM_ARRAY(double[3]);
    if (ulm_table_rows(l->source->file, &shift_table) == frames)
        ULM_TRY(ulm_table_read(l->source->file, &shift_table, shifts, err));
    g_autofree double *flow = g_new0(double, frames), *signal = g_new0(double, frames),
                      *phases = g_new0(double, frames);
    for (size_t f = 0; f < frames; f++)
        for (int g = 0; g < GROUPS; g++)
            flow[f] += l->surges[f][g];
    heartbeat->gating = "flow";
    heartbeat->phases = g_new0(double, frames);
    /* The flow follows its own noise too, so the tissue need not quite match it. */
    double strongest = 0.95 * follow_signal(l, flow, flow, heartbeat->rate_hz, heartbeat->phases);
    for (size_t axis = 0; axis < 3 && shifts->len > 0; axis++) {
        for (size_t f = 0; f < frames; f++)
            signal[f] = ULM_ITEMS(shifts, double)[3 * f + axis];
        const double strength = follow_signal(l, signal, flow, heartbeat->rate_hz, phases);
        if (strength <= strongest)
            continue;
        strongest = strength;
        heartbeat->gating = "tissue";
        for (size_t f = 0; f < frames; f++)
            heartbeat->phases[f] = phases[f];
    }
    return ULM_OK;
}

ulm_status ulm_find_heartbeat(const ulm_track_source *source, const double span_hz[2],
                              ulm_cardiac_phases *heartbeat, ulm_error *err) {
    g_autofree void *surges = g_new0(float, source->n_frames *GROUPS);
    g_autofree double *linked = g_new0(double, source->n_frames);
    listening l = {source, surges, linked};
    ULM_TRY(ulm_each_track(source, note_surges, NULL, &l, err));
    for (size_t f = 0, most = 1 << 20; f < source->n_frames; f += most)
        MPI_Allreduce(MPI_IN_PLACE, l.surges[f], (int)(MIN(most, source->n_frames - f) * GROUPS),
                      MPI_FLOAT, MPI_SUM, source->comm);
    ulm_sum(source->comm, linked, source->n_frames);
    *heartbeat = (ulm_cardiac_phases){.rate_hz = find_rate(&l, span_hz)};
    if (isnan(heartbeat->rate_hz))
        return ULM_OK;
    return ulm_agree(source->comm, ulm_error_at(gate(&l, heartbeat, err), source->path, err), err);
}
