/* Reads zea's channel data, in its current layout and its older one. Its phase counts from each
 * wave's first sample, so the waves' delays take up any differences in their initial times. */
#include "readers/format.h"
#include "readers/probe.h"
#include "readers/transmit.h"

#include <string.h>

static const char suffix[] = "data/raw_data";

static const char *samples_path(const ulm_container *file, const ulm_stated *stated) {
    return ulm_stated_variable(
        stated, ulm_container_has(file, "tracks") ? "tracks/track_0/data/raw_data" : suffix);
}

static bool recognizes(ulm_container *file, const ulm_stated *stated) {
    const char *path = samples_path(file, stated);
    return file->kind == ULM_HDF5 && g_str_has_suffix(path, suffix) &&
           ulm_container_has(file, path);
}

/* One number for the scan, or the same for each transmit. */
static ulm_status read_shared(hid_t scan, const char *name, double *value, ulm_error *err) {
    g_auto(ulm_rows) all = {0};
    if (!ulm_h5_has(scan, name))
        return ULM_OK;
    ULM_TRY(ulm_h5_read_all(scan, name, ULM_MOST_WAVES, &all, err));
    for (size_t i = 1; i < all.count; i++)
        if (all.values[i] != all.values[0])
            return ulm_refuse(err, "%s differs between transmits", name);
    *value = all.values[0];
    return ULM_OK;
}

static ulm_status read_probe(hid_t file, hid_t scan, ulm_recording *recording, ulm_error *err) {
    ulm_acquisition *a = &recording->acquisition;
    g_auto(ulm_h5) own = H5Gopen2(file, "probe", H5P_DEFAULT);
    const hid_t probe = ulm_h5_has(file, "probe/probe_geometry") ? own : scan;
    g_autofree double *geometry = g_new(double, 3 * a->n_elements);
    ULM_TRY(ulm_h5_read_numbers(probe, "probe_geometry", 3 * a->n_elements, geometry, err));
    const double width_m = ulm_h5_number_or(probe, "element_width", 0);
    for (size_t e = 0; e < a->n_elements; e++)
        a->elements[e] = (ulm_element){{geometry[3 * e], geometry[3 * e + 1], geometry[3 * e + 2]},
                                       {width_m, width_m}};
    a->fractional_bandwidth = ulm_h5_number_or(probe, "probe_bandwidth_percent", NAN) / 100;
    ulm_recognize_lines(a);
    return ULM_OK;
}

/* Where only part of the probe listens, the file lists each channel's element. */
static ulm_status read_apertures(hid_t scan, ulm_recording *recording, ulm_error *err) {
    ulm_acquisition *a = &recording->acquisition;
    const size_t channels = a->n_elements, elements = ulm_h5_shape_of(scan, "t0_delays").size[1];
    const bool is_rf = a->is_rf;
    if (!ulm_h5_has(scan, "rx_aperture_indices"))
        return ULM_OK;
    g_autofree double *listed = g_new(double, a->n_waves *channels);
    ULM_TRY(ulm_h5_read_numbers(scan, "rx_aperture_indices", a->n_waves * channels, listed, err));
    ULM_TRY(ulm_begin_channels(recording, a->n_waves, elements, a->n_samples, err));
    a->is_rf = is_rf;
    recording->columns = g_new(int, a->n_waves *elements);
    memset(recording->columns, -1, a->n_waves * elements * sizeof(int));
    for (size_t i = 0; i < a->n_waves * channels; i++)
        if (listed[i] >= 0 && listed[i] < (double)elements)
            recording->columns[i / channels * elements + (size_t)listed[i]] = (int)(i % channels);
    return ULM_OK;
}

/* The envelope's peak, from the waveform's energy in a window of one period. */
static double time_to_peak(const double *waveform, size_t count, double frequency_hz) {
    const double rate_hz = 250e6, period = CLAMP(rate_hz / frequency_hz, 2, 1e3);
    double most = 0, peak = 0;
    for (size_t i = 0; i < count; i++) {
        double energy = 0;
        for (size_t j = i - MIN(i, (size_t)period); j < MIN(i + (size_t)period + 1, count); j++)
            energy += ulm_square(waveform[j] * cos(M_PI / 2 * ((double)j - (double)i) / period));
        peak = energy > most ? (double)i : peak;
        most = fmax(most, energy);
    }
    return peak / rate_hz;
}

static ulm_status read_waves(hid_t scan, ulm_acquisition *a, ulm_error *err) {
    const size_t n = a->n_elements, pairs = a->n_waves * n;
    g_autofree double *starts_s = g_new0(double, a->n_waves);
    g_auto(ulm_rows) delays = {0}, weights = {0}, waveforms = {0};
    ULM_TRY(ulm_h5_read_numbers(scan, "initial_times", a->n_waves, starts_s, err));
    ULM_TRY(ulm_h5_read_all(scan, "t0_delays", pairs, &delays, err));
    ULM_TRY(ulm_h5_read_all(scan, "tx_apodizations", pairs, &weights, err));
    if (delays.count != pairs || weights.count != pairs)
        return ulm_refuse(err, "t0_delays and tx_apodizations must be %zu x %zu", a->n_waves, n);
    a->first_sample_s = starts_s[0];
    const ulm_h5_shape shape = ulm_h5_shape_of(scan, "waveforms_two_way");
    if (shape.rank == 2 && shape.size[0] == a->n_waves && shape.size[1] > 0)
        ULM_TRY(ulm_h5_read_all(scan, "waveforms_two_way", a->n_waves << 14, &waveforms, err));
    for (size_t w = 0; w < a->n_waves; w++) {
        const double peak_s = waveforms.count ? time_to_peak(waveforms.values + w * shape.size[1],
                                                             shape.size[1], a->center_frequency_hz)
                                              : 1 / a->center_frequency_hz;
        double *times_s = delays.values + w * n;
        for (size_t e = 0; e < n; e++)
            times_s[e] +=
                weights.values[w * n + e] != 0 ? peak_s - (starts_s[w] - starts_s[0]) : NAN;
        ULM_TRY(ulm_fit_wave(a, w, times_s, err));
    }
    return ULM_OK;
}

static ulm_status read_timing(hid_t scan, ulm_recording *recording, ulm_error *err) {
    const size_t waves = recording->acquisition.n_waves, frames = recording->frames;
    g_auto(ulm_rows) gaps = {0};
    if (!ulm_h5_has(scan, "time_to_next_transmit"))
        return ULM_OK;
    ULM_TRY(ulm_h5_read_all(scan, "time_to_next_transmit", frames * waves, &gaps, err));
    if (gaps.count + 1 < frames * waves)
        return ULM_OK;
    g_autofree double *periods_s = g_new0(double, frames);
    for (size_t i = 0; i < frames * waves; i++)
        periods_s[i / waves] += i < gaps.count ? gaps.values[i] : NAN;
    ulm_take_periods(recording, periods_s);
    double within_s = 0;
    for (size_t w = 0; w + 1 < waves; w++)
        within_s += gaps.values[w];
    recording->acquisition.firing_rate_hz = ulm_positive_or_nan((double)(waves - 1) / within_s);
    return ULM_OK;
}

static ulm_status open_zea(ulm_recording *recording, const ulm_stated *stated, ulm_error *err) {
    const hid_t file = recording->container.file;
    const char *path = samples_path(&recording->container, stated);
    const bool interleaved = ulm_h5_has(file, "tracks/track_1");
    if (interleaved && !stated->variables) {
        ulm_add_need(recording, "input.variable",
                     "the track to read, such as tracks/track_0/data/raw_data");
        return ULM_OK;
    }
    g_autofree char *scan_path =
        g_strdup_printf("%.*sscan", (int)(strlen(path) - strlen(suffix)), path);
    g_auto(ulm_h5) scan = H5Gopen2(file, scan_path, H5P_DEFAULT);
    ulm_acquisition *a = &recording->acquisition;
    ULM_TRY(ulm_add_layout(recording, path, err));
    ulm_layout *layout = ulm_layout_of(recording, 0);
    ULM_TRY(ulm_take_layout(recording,
                            layout->array->size[4] == 2 ? "frame wave sample channel iq"
                                                        : "frame wave sample channel 1",
                            err));
    ULM_TRY(read_apertures(scan, recording, err));
    ULM_TRY(read_shared(scan, "sampling_frequency", &a->sampling_frequency_hz, err));
    ULM_TRY(read_shared(scan, "center_frequency", &a->center_frequency_hz, err));
    ULM_TRY(read_shared(scan, "sound_speed", &a->sound_speed_m_s, err));
    a->modulation_frequency_hz = a->center_frequency_hz;
    ULM_TRY(read_shared(scan, "demodulation_frequency", &a->modulation_frequency_hz, err));
    if (!(a->center_frequency_hz > 0))
        return ulm_refuse(err, "%s/center_frequency is missing", scan_path);
    ULM_TRY(read_probe(file, scan, recording, err));
    ULM_TRY(read_waves(scan, a, err));
    return interleaved ? ULM_OK : read_timing(scan, recording, err);
}

const ulm_format ulm_zea_format = {"zea channel data", recognizes, open_zea};
