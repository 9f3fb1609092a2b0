#include "beamform/baseband.h"

/* Full width at -6 dB. Where the file is silent, a typical probe's; what is left to match is
 * measured and matched later, in the volumes. */
static double bandwidth_hz(const ulm_acquisition *a) {
    const double stated = a->fractional_bandwidth;
    return a->center_frequency_hz * (stated >= 0.1 && stated <= 1.2 ? stated : 0.7);
}

/* How far from the centre frequency the samples are free of aliases and of RF's mirror image. */
static double clean_half_band_hz(const ulm_acquisition *a) {
    const double rate_hz = a->sampling_frequency_hz;
    if (!a->is_rf)
        return rate_hz / 2;
    const double to_image_hz = fabs(remainder(2 * a->center_frequency_hz, rate_hz));
    return fmax(to_image_hz / 2, 0.05 * rate_hz);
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

ulm_baseband ulm_baseband_for(const ulm_beamform_job *job, double oversampling) {
    const ulm_acquisition *a = job->acquisition;
    ulm_baseband b = {.carrier_hz = a->center_frequency_hz};
    b.half_band_hz = fmin(fmin(0.75 * bandwidth_hz(a), 0.7 * b.carrier_hz), clean_half_band_hz(a));
    b.rate_hz = 2 * b.half_band_hz * oversampling;
    if (oversampling == 0 && needs_filter(job)) {
        b.rate_hz = fmax(2.6 * b.half_band_hz, b.carrier_hz);
    } else if (oversampling == 0) {
        b.rate_hz = a->sampling_frequency_hz;
        b.carrier_hz = a->modulation_frequency_hz;
    }
    double span_s[2];
    echo_times(job, span_s);
    const double recorded_s = (double)(a->n_samples - 1) / a->sampling_frequency_hz;
    const double last = floor(recorded_s * b.rate_hz + 1e-6), spare = 3;
    const double first = CLAMP(floor((span_s[0] - a->first_sample_s) * b.rate_hz) - spare, 0, last);
    const double end =
        CLAMP(ceil((span_s[1] - a->first_sample_s) * b.rate_hz) + spare, first, last);
    b.first_s = a->first_sample_s + first / b.rate_hz;
    b.count = (size_t)MAX(end - first + 1, 2);
    return b;
}

static double response(const ulm_beamform_job *job, const ulm_baseband *b, double offset_hz) {
    const double edge = fabs(offset_hz) / b->half_band_hz;
    const double low_pass =
        edge < 0.8 ? 1 : ulm_square(cos(M_PI / 2 * fmin((edge - 0.8) / 0.4, 1)));
    const double match = exp(-4 * M_LN2 * ulm_square(offset_hz / bandwidth_hz(job->acquisition)));
    return low_pass * (job->options.matched_filter ? match : 1);
}

/* The filter's impulse response, under a window that ends at `reach_s`. */
static double impulse(const ulm_beamform_job *job, const ulm_baseband *b, double time_s,
                      double reach_s) {
    enum { STEPS = 48 };
    const double step_hz = 1.2 * b->half_band_hz / STEPS;
    double sum = 0;
    for (int i = 0; i < STEPS; i++)
        sum += response(job, b, (i + 0.5) * step_hz) * cos(2 * M_PI * (i + 0.5) * step_hz * time_s);
    return 2 * sum * step_hz * ulm_square(fmax(1 - pow(time_s / reach_s, 4), 0));
}

ulm_banded ulm_baseband_matrix(const ulm_beamform_job *job, const ulm_baseband *b) {
    const ulm_acquisition *a = job->acquisition;
    const double rate_hz = a->sampling_frequency_hz;
    const bool as_recorded = b->rate_hz == rate_hz && !needs_filter(job);
    const double reach_s = (job->options.matched_filter ? 1.7 : 2.6) / b->half_band_hz;
    const size_t taps = as_recorded ? 1 : MIN((size_t)ceil(2 * reach_s * rate_hz), a->n_samples);
    ulm_banded m = {b->count, taps, g_new(int, b->count),
                    g_malloc_n(b->count * taps, sizeof *m.weights)};
    for (size_t k = 0; k < b->count; k++) {
        const double at_s = b->first_s + (double)k / b->rate_hz;
        const double first = round((at_s - a->first_sample_s) * rate_hz - (double)(taps - 1) / 2);
        m.first[k] = (int)CLAMP(first, 0, (double)(a->n_samples - taps));
        for (size_t t = 0; t < taps; t++) {
            const double from_s = a->first_sample_s + ((double)m.first[k] + (double)t) / rate_hz;
            const double weight =
                as_recorded ? 1 : impulse(job, b, at_s - from_s, reach_s) / rate_hz;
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
