#include "restore/pulse.h"

#include "base/memory.h"

ulm_echo_spectrum ulm_echo_spectrum_new(const ulm_beamform_job *job, const ulm_baseband *baseband) {
    const ulm_acquisition *a = job->acquisition;
    const double rate_hz = a->sampling_frequency_hz, periods = 48, samples = (double)a->n_samples;
    const size_t length =
        (size_t)fmin(fmax(periods * rate_hz / a->center_frequency_hz, 16), samples);
    const double first =
        fmin(fmax((baseband->first_s - a->first_sample_s) * rate_hz, 0), samples - (double)length);
    const double covered =
        fmin((double)baseband->count / baseband->rate_hz * rate_hz, samples - first);
    ulm_echo_spectrum s = {job, (size_t)first, length,
                           (size_t)fmax(2 * covered / (double)length - 1, 1)};
    s.powers = g_new0(double, s.count *length);
    s.buffer = ULM_BUFFER(float complex, length);
    s.plan = fftwf_plan_dft_1d((int)length, s.buffer, s.buffer, FFTW_FORWARD, FFTW_ESTIMATE);
    return s;
}

void ulm_echo_spectrum_clear(ulm_echo_spectrum *s) {
    fftwf_destroy_plan(s->plan);
    g_free(s->buffer);
    g_free(s->powers);
}

void ulm_echo_spectrum_add(ulm_echo_spectrum *s, const ulm_lanes *samples) {
    const double complex step = ulm_turn(1 / (double)s->length);
    for (size_t i = 0; i < s->count; i++) {
        double complex turn = 1;
        for (size_t k = 0; k < s->length;
             k++, turn *= step) /* Hann's window, with a mean square of 1 */
            s->buffer[k] = samples[s->first + i * s->length / 2 + k].frame[0] *
                           (float)((1 - creal(turn)) / sqrt(1.5));
        fftwf_execute(s->plan);
        for (size_t k = 0; k < s->length; k++)
            s->powers[i * s->length + k] += ulm_power(s->buffer[k]);
    }
    s->traces++;
}

/* A bright echo must not speak for the whole depth: levels are medians over the stretches. */
static void find_levels(const ulm_echo_spectrum *s, double *shape, ulm_pulse *pulse,
                        double *noise_in_shape) {
    const ulm_acquisition *a = s->job->acquisition;
    g_autofree double *peaks = g_new(double, s->count), *floors = g_new(double, s->count),
                      *sorted = g_new(double, s->length);
    size_t heard = 0;
    for (const double *powers = s->powers; powers < s->powers + s->count * s->length;
         powers += s->length) {
        double peak = 0;
        for (size_t k = 0; k < s->length; k++)
            peak = fmax(peak, sorted[k] = powers[k]);
        if (peak == 0)
            continue;
        peaks[heard] = peak;
        floors[heard++] = ulm_quantile(sorted, s->length, 0.1);
    }
    const double peak = ulm_quantile(peaks, heard, 0.5), floor = ulm_quantile(floors, heard, 0.5);
    const double to_density =
        (a->is_rf ? 4 : 1) / (s->traces * (double)s->length * a->sampling_frequency_hz);
    pulse->echo_density = heard > 0 ? peak * to_density : 0;
    pulse->noise_density = heard > 0 ? floor * to_density : 0;
    for (size_t i = 0; i < s->count * s->length; i++)
        shape[i % s->length] += s->powers[i];
    *noise_in_shape = heard > 0 ? floor * (double)heard : 0;
}

/* Between two frequencies of the transform. Each stands for all its aliases. */
static double shape_at(const ulm_echo_spectrum *s, const double *shape, double frequency_hz) {
    const ulm_acquisition *a = s->job->acquisition;
    const double cycles = (frequency_hz - a->modulation_frequency_hz) / a->sampling_frequency_hz;
    const double at = (cycles - floor(cycles)) * (double)s->length, beyond = at - floor(at);
    return (1 - beyond) * shape[(size_t)at % s->length] +
           beyond * shape[((size_t)at + 1) % s->length];
}

/* A tone burst's spectrum changes sign at each notch, which its power does not show. So the band
 * ends at the first notch to each side of the centre frequency. */
static void cut_at_notch(double *power, int way) {
    const double depth = 2.5;
    double before = 0;
    for (int i = ULM_SPECTRUM_POINTS / 2; i >= 0 && i < ULM_SPECTRUM_POINTS; i += way) {
        double after = 0;
        for (int j = i + way, n = 0; j >= 0 && j < ULM_SPECTRUM_POINTS && n < 6; j += way, n++)
            after = fmax(after, power[j]);
        before = fmax(before, power[i]);
        if (depth * power[i] >= fmin(before, after))
            continue;
        for (; i >= 0 && i < ULM_SPECTRUM_POINTS; i += way)
            power[i] = 0;
    }
}

ulm_pulse ulm_pulse_of(const ulm_echo_spectrum *s) {
    ulm_pulse pulse = {.half_band_hz = 0.95 * ulm_half_band(s->job)};
    g_autofree double *shape = g_new0(double, s->length);
    double noise = 0, peak = 1e-300;
    find_levels(s, shape, &pulse, &noise);
    for (int i = 0; i < ULM_SPECTRUM_POINTS; i++) {
        const double offset_hz = ulm_spectrum_offset(&pulse, i);
        const double power =
            shape_at(s, shape, s->job->acquisition->center_frequency_hz + offset_hz);
        const double edge = fmax(fabs(offset_hz) / pulse.half_band_hz - 0.8, 0) / 0.2;
        /* Sparsely sampled echoes leave no frequency to the noise alone, so some of it stays. */
        pulse.power[i] = fmax(power - noise, 0.1 * power) * ulm_square(cos(M_PI / 2 * edge));
    }
    cut_at_notch(pulse.power, 1);
    cut_at_notch(pulse.power, -1);
    for (int i = 0; i < ULM_SPECTRUM_POINTS; i++)
        peak = fmax(peak, pulse.power[i]);
    for (int i = 0; i < ULM_SPECTRUM_POINTS; i++)
        pulse.power[i] /= peak;
    return pulse;
}

double ulm_pulse_reach(const ulm_pulse *pulse) {
    double width_hz = 0;
    for (int i = 0; i < ULM_SPECTRUM_POINTS; i++)
        width_hz += sqrt(pulse->power[i]) * 2 * pulse->half_band_hz / ULM_SPECTRUM_POINTS;
    return fmin(2.2 / width_hz, 12 / pulse->half_band_hz);
}

double complex ulm_pulse_response(const ulm_pulse *pulse, double time_s) {
    double complex sum = 0;
    for (int i = 0; i < ULM_SPECTRUM_POINTS; i++)
        sum += sqrt(pulse->power[i]) * ulm_turn(ulm_spectrum_offset(pulse, i) * time_s);
    return sum * 2 * pulse->half_band_hz / ULM_SPECTRUM_POINTS;
}
