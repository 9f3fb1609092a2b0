#include "beamform/baseband.h"

/* Full width at -6 dB. Where the file is silent, a typical probe's, as what is left to match is
 * matched later, in the volumes; or, with no matched filter, the widest. */
static double bandwidth_hz(const ulm_beamform_job *job) {
    const double stated = job->acquisition->fractional_bandwidth,
                 unstated = job->options.matched_filter ? 0.7 : 1.2;
    return job->acquisition->center_frequency_hz *
           (stated >= 0.1 && stated <= 1.2 ? stated : unstated);
}

double ulm_half_band(const ulm_beamform_job *job) {
    const ulm_acquisition *a = job->acquisition;
    /* No further than the samples are free of aliases, and of RF's mirror image. */
    const double rate_hz = a->sampling_frequency_hz;
    const double to_image_hz = fabs(remainder(2 * a->center_frequency_hz, rate_hz));
    const double clean_hz = a->is_rf ? fmax(to_image_hz / 2, 0.05 * rate_hz) : rate_hz / 2;
    return fmin(fmin(0.75 * bandwidth_hz(job), 0.83 * a->center_frequency_hz), clean_hz);
}

static bool needs_filter(const ulm_beamform_job *job) {
    const ulm_acquisition *a = job->acquisition;
    /* Linear interpolation would spoil IQ that is sampled sparsely, or far off its centre. */
    const double off_centre_hz = fabs(a->center_frequency_hz - a->modulation_frequency_hz);
    return a->is_rf || job->options.matched_filter ||
           a->sampling_frequency_hz < 0.7 * a->center_frequency_hz + 4 * off_centre_hz;
}

static double longest_return_m(const ulm_beamform_job *job, double probe_m[3][2],
                               const double point_m[3]) {
    const double depth_m = fabs(point_m[ULM_Z] - probe_m[ULM_Z][0]);
    const double half_aperture_m = (depth_m + 1e-9) / (2 * job->options.f_number);
    double offset_m[3] = {0, 0, depth_m};
    for (int k = ULM_X; k <= ULM_Y; k++)
        offset_m[k] =
            fmin(half_aperture_m, fmax(point_m[k] - probe_m[k][0], probe_m[k][1] - point_m[k]));
    return ulm_length(offset_m);
}

static void echo_times(const ulm_beamform_job *job, double span_s[2]) {
    enum { SPOTS = 9 };
    const ulm_acquisition *a = job->acquisition;
    double probe_m[3][2];
    ULM_EACH_AXIS (k)
        ulm_probe_span(a, k, probe_m[k]);
    span_s[0] = INFINITY;
    span_s[1] = -INFINITY;
    for (int i = 0; i < SPOTS * SPOTS * SPOTS; i++) {
        const int spot[3] = {i % SPOTS, i / SPOTS % SPOTS, i / SPOTS / SPOTS};
        double point_m[3];
        ULM_EACH_AXIS (k)
            point_m[k] =
                ulm_grid_at(&job->grid, k, (job->grid.size[k] - 1.0) * spot[k] / (SPOTS - 1));
        const double shortest_s = fmax(point_m[ULM_Z] - probe_m[ULM_Z][1], 0) / a->sound_speed_m_s;
        const double longest_s = longest_return_m(job, probe_m, point_m) / a->sound_speed_m_s;
        for (size_t w = 0; w < a->n_waves; w++) {
            const double sent_s = ulm_wave_arrival(&a->waves[w], point_m);
            span_s[0] = fmin(span_s[0], sent_s + shortest_s);
            span_s[1] = fmax(span_s[1], sent_s + longest_s);
        }
    }
}

ulm_baseband ulm_baseband_for_sums(const ulm_beamform_job *job, int spare) {
    const ulm_acquisition *a = job->acquisition;
    /* Linear interpolation dims the edges of the band, which a matched filter has done already. */
    const double rate_hz = (job->options.matched_filter ? 2.6 : 7) * ulm_half_band(job);
    double span_s[2];
    echo_times(job, span_s);
    return (ulm_baseband){span_s[0] - spare / rate_hz, rate_hz, a->center_frequency_hz,
                          (size_t)((span_s[1] - span_s[0]) * rate_hz) + 2 * (size_t)spare + 2};
}

ulm_baseband ulm_baseband_for_das(const ulm_beamform_job *job) {
    const ulm_acquisition *a = job->acquisition;
    if (needs_filter(job))
        return ulm_baseband_for_sums(job, 2);
    ulm_baseband b = {a->first_sample_s, a->sampling_frequency_hz, a->modulation_frequency_hz,
                      .as_recorded = true};
    double span_s[2];
    echo_times(job, span_s);
    const double last = (double)a->n_samples - 1;
    const double first = fmin(fmax(floor(ulm_sample_at(&b, span_s[0])) - 2, 0), last - 1);
    b.count = (size_t)(fmax(fmin(ceil(ulm_sample_at(&b, span_s[1])) + 2, last) - first, 1) + 1);
    b.first_s += first / b.rate_hz;
    return b;
}

enum { BAND_STEPS = 24 };

/* The filter: its gain at even steps from the centre frequency, and how long it rings. */
typedef struct {
    double gains[BAND_STEPS], step_hz, reach_s;
} filter;

static filter filter_for(const ulm_beamform_job *job) {
    const double half_band_hz = ulm_half_band(job);
    const bool matched = job->options.matched_filter;
    filter f = {.step_hz = 1.2 * half_band_hz / BAND_STEPS,
                .reach_s = (matched ? 1.7 : 2.6) / half_band_hz};
    for (int i = 0; i < BAND_STEPS; i++) {
        const double offset_hz = (i + 0.5) * f.step_hz,
                     edge = fmax(offset_hz / half_band_hz - 0.8, 0) / 0.4;
        const double match = exp(-4 * M_LN2 * ulm_square(offset_hz / bandwidth_hz(job)));
        f.gains[i] = ulm_square(cos(M_PI / 2 * edge)) * (matched ? match : 1);
    }
    return f;
}

static double impulse(const filter *f, double time_s) {
    double complex phase = ulm_turn(f->step_hz * time_s / 2);
    const double complex step = phase * phase;
    double sum = 0;
    for (int i = 0; i < BAND_STEPS; i++, phase *= step)
        sum += f->gains[i] * creal(phase);
    return 2 * sum * f->step_hz *
           ulm_square(fmax(1 - ulm_square(ulm_square(time_s / f->reach_s)), 0));
}

ulm_banded ulm_baseband_matrix(const ulm_beamform_job *job, const ulm_baseband *b) {
    const ulm_acquisition *a = job->acquisition;
    const double rate_hz = a->sampling_frequency_hz;
    const filter f = filter_for(job);
    const size_t taps =
        b->as_recorded ? 1 : MIN((size_t)ceil(2 * f.reach_s * rate_hz), a->n_samples);
    ulm_banded m = {b->count, taps, g_new(int, b->count),
                    g_malloc_n(b->count * taps, sizeof *m.weights)};
    for (size_t k = 0; k < b->count; k++) {
        const double at_s = b->first_s + (double)k / b->rate_hz;
        const double first = round((at_s - a->first_sample_s) * rate_hz - (double)(taps - 1) / 2);
        m.first[k] = (int)CLAMP(first, 0, (double)(a->n_samples - taps));
        for (size_t t = 0; t < taps; t++) {
            const double from_s = a->first_sample_s + ((double)m.first[k] + (double)t) / rate_hz;
            const double weight = b->as_recorded ? 1 : impulse(&f, at_s - from_s) / rate_hz;
            const double cycles =
                (a->modulation_frequency_hz - b->carrier_hz) * from_s + b->carrier_hz * b->first_s;
            m.weights[k * taps + t] =
                (float complex)((a->is_rf ? 2 : 1) * weight * ulm_turn(cycles));
        }
    }
    return m;
}

void ulm_banded_clear(ulm_banded *matrix) {
    g_free(matrix->first);
    g_free(matrix->weights);
}
