/* A Vantage script's probe, sampling and waves. Its lengths are in wavelengths of Trans.frequency,
 * and its times in periods.   */
#include "readers/probe.h"
#include "readers/transmit.h"
#include "readers/vantage.h"

typedef struct {
    const ulm_vantage *script;
    ulm_acquisition *acquisition;
    double frequency_hz, wavelength_m;
    double unit_m; /* of Trans's own lengths */
    ulm_mat *apertures, *connector;
} scanner;

static ulm_mat *either_field(ulm_mat *value, const char *name, const char *older) {
    ulm_mat *field = ulm_mat_field(value, 0, name);
    return field ? field : ulm_mat_field(value, 0, older);
}

static ulm_status read_probe(scanner *s, ulm_mat *positions, ulm_error *err) {
    ulm_mat *trans = s->script->trans, *units = ulm_mat_field(trans, 0, "units");
    ulm_acquisition *a = s->acquisition;
    a->sound_speed_m_s = ulm_mat_scalar(ulm_mat_field(s->script->resource, 0, "Parameters"), 0,
                                        "speedOfSound", ULM_USUAL_SOUND_SPEED);
    s->frequency_hz = 1e6 * ulm_mat_scalar(trans, 0, "frequency", NAN);
    s->wavelength_m = a->sound_speed_m_s / s->frequency_hz;
    s->unit_m = ulm_mat_says(units, "mm") ? 1e-3 : s->wavelength_m;
    if (!(s->frequency_hz >= 1e5 && s->frequency_hz < 1e9))
        return ulm_refuse(err, "Trans.frequency must be in MHz");
    if (!ulm_mat_says(units, "mm") && !ulm_mat_says(units, "wavelengths"))
        return ulm_refuse(err, "Trans.units must be 'mm' or 'wavelengths'");
    const double width_m = ulm_mat_scalar(trans, 0, "elementWidth", 0) * s->unit_m;
    for (size_t e = 0; e < a->n_elements; e++) {
        ULM_EACH_AXIS (k)
            a->elements[e].position_m[k] =
                ulm_mat_number(positions, (size_t)k * a->n_elements + e, NAN) * s->unit_m;
        a->elements[e].size_m[0] = a->elements[e].size_m[1] = width_m;
    }
    ulm_recognize_lines(a);
    ulm_mat *band = ulm_mat_field(trans, 0, "Bandwidth");
    a->fractional_bandwidth =
        1e6 * (ulm_mat_number(band, 1, NAN) - ulm_mat_number(band, 0, NAN)) / s->frequency_hz;
    s->apertures = either_field(ulm_mat_field(trans, 0, "HVMux"), "ApertureES", "Aperture");
    s->connector = either_field(trans, "ConnectorES", "Connector");
    return ULM_OK;
}

static bool is_in_pairs(ulm_mat *mode) {
    return ulm_mat_says(mode, "BS100BW") || ulm_mat_says(mode, "BS50BW");
}

static ulm_status read_sampling(const scanner *s, size_t index, ulm_error *err) {
    ulm_mat *receive = s->script->receive, *mode = ulm_mat_field(receive, index, "sampleMode");
    ulm_acquisition *a = s->acquisition;
    const double stored_hz = 1e6 * ulm_mat_scalar(receive, index, "decimSampleRate", NAN) /
                             ulm_mat_scalar(receive, index, "quadDecim", 1);
    const double carrier_hz = 1e6 * ulm_mat_scalar(receive, index, "demodFrequency", NAN);
    if (ulm_mat_says(mode, "NS200BWI"))
        return ulm_refuse(err, "interleaved sampling (NS200BWI) is not supported");
    a->first_sample_s = 2 * ulm_mat_scalar(receive, index, "startDepth", 0) / s->frequency_hz;
    a->is_rf = !is_in_pairs(mode);
    a->modulation_frequency_hz = carrier_hz;
    a->sampling_frequency_hz = a->is_rf ? stored_hz : stored_hz / 2;
    if (!a->is_rf && !isnan(carrier_hz)) /* the mode fixes it, whichever rate the release lists */
        a->sampling_frequency_hz = ulm_mat_says(mode, "BS50BW") ? carrier_hz / 2 : carrier_hz;
    /* A harmonic sequence listens far from the probe's nominal frequency. */
    a->center_frequency_hz =
        fabs(carrier_hz / s->frequency_hz - 1) > 0.2 ? carrier_hz : s->frequency_hz;
    return ULM_OK;
}

/* The signal, from 1, that an element is switched to; 0 if it is disconnected. */
static double signal_of(const scanner *s, double aperture, size_t element) {
    if (!s->apertures || !(aperture >= 1 && aperture < 1e6))
        return ulm_mat_number(s->connector, element, (double)element + 1);
    return ulm_mat_number(s->apertures,
                          ((size_t)aperture - 1) * s->acquisition->n_elements + element, 0);
}

/* A field of a TX or Receive for every element, NaN where that is disconnected. Older releases list
 * only the connected ones. */
static ulm_status per_element(const scanner *s, ulm_mat *all, size_t index, const char *name,
                              double *values, ulm_error *err) {
    ulm_mat *field = ulm_mat_field(all, index, name);
    const double aperture = ulm_mat_scalar(all, index, "aperture", 0);
    const size_t elements = s->acquisition->n_elements, listed = ulm_mat_count(field);
    size_t connected = 0;
    for (size_t e = 0; e < elements; e++)
        values[e] = signal_of(s, aperture, e) >= 1
                        ? ulm_mat_number(field, listed == elements ? e : connected++, 1)
                        : NAN;
    if (listed != elements && listed != connected && (field || all == s->script->tx))
        return ulm_refuse(err, "%s(%zu).%s has %zu values for %zu elements",
                          all == s->script->tx ? "TX" : "Receive", index + 1, name, listed,
                          connected);
    return ULM_OK;
}

/* From the start of the transmit to when the pulse's peak would leave, on the samples' clock. */
static double lateness_s(const scanner *s, const ulm_vantage_step *step) {
    const ulm_vantage *script = s->script;
    const double waveform = ulm_mat_scalar(script->tx, step->tx, "waveform", 1);
    const double lens =
        ulm_mat_scalar(script->trans, 0, "lensCorrection", 0) * s->unit_m / s->wavelength_m;
    const double periods =
        ulm_mat_scalar(script->tw, (size_t)CLAMP(waveform - 1, 0, 1e9), "peak", 0) +
        2 * (lens - ulm_mat_scalar(script->receive, step->receive, "startDepth", 0));
    /* Q is taken a quarter period after I, so a pair stands for an eighth after its I. */
    const double in_pair_s =
        s->acquisition->is_rf ? 0 : 0.125 / s->acquisition->center_frequency_hz;
    return periods / s->frequency_hz + s->acquisition->first_sample_s - in_pair_s;
}

static ulm_status read_wave(const scanner *s, const ulm_vantage_step *step, size_t wave,
                            size_t channels, int *columns, ulm_error *err) {
    const ulm_vantage *script = s->script;
    const size_t n = s->acquisition->n_elements;
    g_autofree double *times_s = g_new0(double, 3 * n);
    double *fires = times_s + n, *listens = times_s + 2 * n;
    ULM_TRY(per_element(s, script->tx, step->tx, "Delay", times_s, err));
    ULM_TRY(per_element(s, script->tx, step->tx, "Apod", fires, err));
    ULM_TRY(per_element(s, script->receive, step->receive, "Apod", listens, err));
    const double aperture = ulm_mat_scalar(script->receive, step->receive, "aperture", 0);
    const double late_s = lateness_s(s, step);
    for (size_t e = 0; e < n; e++) {
        const double signal = fabs(listens[e]) > 0 ? signal_of(s, aperture, e) : 0;
        if (signal > (s->apertures ? 1e6 : (double)channels))
            return ulm_refuse(err, "element %zu is wired to channel %g, but RcvData has %zu", e + 1,
                              signal, channels);
        columns[e] = signal >= 1 ? (int)(((size_t)signal - 1) % channels) : -1;
        times_s[e] = fabs(fires[e]) > 0 ? times_s[e] / s->frequency_hz + late_s : NAN;
    }
    return ulm_fit_wave(s->acquisition, wave, times_s, err);
}

ulm_status ulm_vantage_describe(const ulm_vantage *script, const ulm_vantage_step *steps,
                                size_t count, size_t channels, ulm_recording *recording,
                                ulm_error *err) {
    ulm_mat *positions = ulm_mat_field(script->trans, 0, "ElementPos");
    if (ulm_mat_count(positions) < 3 * MAX(ulm_mat_rows(positions), 1))
        return ulm_refuse(err, "Trans.ElementPos must have a row of x, y and z for each element");
    size_t waves = 0, rows = SIZE_MAX;
    double within_s = 0, last_s = 0;
    for (size_t i = 0; i < count; i++) {
        waves += !steps[i].adds;
        last_s = steps[i].adds ? last_s : within_s;
        rows = MIN(rows, steps[i].rows);
        within_s += steps[i].interval_s;
    }
    const bool in_pairs = is_in_pairs(ulm_mat_field(script->receive, steps->receive, "sampleMode"));
    const size_t n = ulm_mat_rows(positions);
    ULM_TRY(ulm_begin_channels(recording, waves, n, in_pairs ? rows / 2 : rows, err));
    scanner s = {script, &recording->acquisition};
    ULM_TRY(read_probe(&s, positions, err));
    ULM_TRY(read_sampling(&s, steps->receive, err));
    recording->acquisition.firing_rate_hz = ulm_positive_or_nan((double)(waves - 1) / last_s);
    recording->conjugate = in_pairs; /* Q is stored negated */
    recording->columns = g_new(int, waves *n);
    for (size_t i = 0, w = 0; i < count; w += !steps[i++].adds)
        if (!steps[i].adds)
            ULM_TRY(read_wave(&s, &steps[i], w, channels, recording->columns + w * n, err));
    return ULM_OK;
}
