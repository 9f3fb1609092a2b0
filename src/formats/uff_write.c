#include "formats/uff_write.h"

typedef struct {
    const ulm_acquisition *acquisition;
    size_t frames;
} contents;

static ulm_status label(hid_t place, const char *name, const char *class, ulm_error *err) {
    ULM_TRY(ulm_h5_set_text(place, name, "class", class, err));
    return ulm_h5_set_text(place, name, "name", name, err);
}

static ulm_status set_flag(hid_t place, const char *name, const char *flag, int value,
                           ulm_error *err) {
    return ulm_h5_set(place, name, flag, H5T_NATIVE_INT, (ulm_h5_shape){1, {1}}, &value, err);
}

static ulm_status add_group(hid_t place, const char *name, const char *class, size_t length,
                            ulm_h5 *group, ulm_error *err) {
    *group = H5Gcreate2(place, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    ULM_TRY(ulm_h5_written(*group, err));
    ULM_TRY(label(place, name, class, err));
    ULM_TRY(set_flag(place, name, "array", length > 1, err));
    const int size[2] = {1, (int)length};
    return ulm_h5_set(place, name, "size", H5T_NATIVE_INT, (ulm_h5_shape){1, {2}}, size, err);
}

static ulm_status add_array(hid_t place, const char *name, hid_t type, ulm_h5_shape shape,
                            const void *values, ulm_error *err) {
    ULM_TRY(ulm_h5_put(place, name, type, shape, values, err));
    ULM_TRY(label(place, name, "single", err));
    ULM_TRY(set_flag(place, name, "imaginary", g_str_equal(name, "imag"), err));
    return set_flag(place, name, "complex", false, err);
}

/* UFF leaves out what is unknown. */
static ulm_status add_number(hid_t place, const char *name, double value, ulm_error *err) {
    return isnan(value) ? ULM_OK
                        : add_array(place, name, H5T_NATIVE_DOUBLE, (ulm_h5_shape){0}, &value, err);
}

static ulm_status add_point(hid_t place, const char *name, double distance_m,
                            const double direction[3], ulm_error *err) {
    g_auto(ulm_h5) point = H5I_INVALID_HID;
    ULM_TRY(add_group(place, name, "uff.point", 1, &point, err));
    ULM_TRY(add_number(point, "distance", distance_m, err));
    ULM_TRY(add_number(point, "azimuth", atan2(direction[ULM_X], direction[ULM_Z]), err));
    return add_number(point, "elevation", asin(direction[ULM_Y]), err);
}

static ulm_status add_wave(hid_t place, const char *name, const ulm_acquisition *a, size_t index,
                           ulm_error *err) {
    const ulm_wave *wave = &a->waves[index];
    const int spherical = wave->kind != ULM_PLANE_WAVE;
    g_auto(ulm_h5) group = H5I_INVALID_HID, apodization = H5I_INVALID_HID;
    ULM_TRY(add_group(place, name, "uff.wave", 1, &group, err));
    ULM_TRY(
        ulm_h5_put(group, "wavefront", H5T_NATIVE_INT, (ulm_h5_shape){2, {1, 1}}, &spherical, err));
    ULM_TRY(label(group, "wavefront", "uff.wavefront", err));
    ULM_TRY(
        add_point(group, "source", spherical ? wave->distance_m : INFINITY, wave->direction, err));
    ULM_TRY(add_point(group, "origin", 0, (double[]){0, 0, 1}, err));
    ULM_TRY(add_number(group, "delay", wave->delay_s, err));
    ULM_TRY(add_number(group, "sound_speed", wave->sound_speed_m_s, err));
    g_autofree double *weights = g_new(double, a->n_elements);
    for (size_t e = 0; e < a->n_elements; e++)
        weights[e] = a->fires[index * a->n_elements + e];
    ULM_TRY(add_group(group, "apodization", "uff.apodization", 1, &apodization, err));
    return add_array(apodization, "apodization_vector", H5T_NATIVE_DOUBLE,
                     (ulm_h5_shape){1, {a->n_elements}}, weights, err);
}

static ulm_status add_sequence(hid_t data, const ulm_acquisition *a, ulm_error *err) {
    if (a->n_waves == 1)
        return add_wave(data, "sequence", a, 0, err);
    g_auto(ulm_h5) sequence = H5I_INVALID_HID;
    ULM_TRY(add_group(data, "sequence", "uff.wave", a->n_waves, &sequence, err));
    for (size_t w = 0; w < a->n_waves; w++) {
        g_autofree char *name = g_strdup_printf("sequence_%04zu", w + 1);
        ULM_TRY(add_wave(sequence, name, a, w, err));
    }
    return ULM_OK;
}

static ulm_status add_probe(hid_t data, const ulm_acquisition *a, ulm_error *err) {
    const size_t n = a->n_elements;
    g_autofree double *geometry = g_new0(double, 7 * n);
    for (size_t e = 0; e < n; e++) {
        for (size_t k = 0; k < 3; k++)
            geometry[k * n + e] = a->elements[e].position_m[k];
        geometry[5 * n + e] = a->elements[e].size_m[0];
        geometry[6 * n + e] = a->elements[e].size_m[1];
    }
    g_auto(ulm_h5) probe = H5I_INVALID_HID;
    ULM_TRY(add_group(data, "probe", "uff.probe", 1, &probe, err));
    ULM_TRY(add_point(probe, "origin", 0, (double[]){0, 0, 1}, err));
    return add_array(probe, "geometry", H5T_NATIVE_DOUBLE, (ulm_h5_shape){2, {7, n}}, geometry,
                     err);
}

static ulm_status add_samples(hid_t data, const ulm_acquisition *a, size_t frames, ulm_error *err) {
    const ulm_h5_shape shape = {4, {frames, a->n_waves, a->n_elements, a->n_samples}};
    if (a->is_rf)
        return add_array(data, "data", H5T_NATIVE_FLOAT, shape, NULL, err);
    g_auto(ulm_h5) parts = H5I_INVALID_HID;
    ULM_TRY(add_group(data, "data", "single", 1, &parts, err));
    ULM_TRY(set_flag(parts, ".", "complex", true, err));
    ULM_TRY(add_array(parts, "real", H5T_NATIVE_FLOAT, shape, NULL, err));
    return add_array(parts, "imag", H5T_NATIVE_FLOAT, shape, NULL, err);
}

static ulm_status lay_out(hid_t file, const void *context, ulm_error *err) {
    const contents *c = context;
    const ulm_acquisition *a = c->acquisition;
    g_auto(ulm_h5) data = H5I_INVALID_HID, pulse = H5I_INVALID_HID;
    ULM_TRY(ulm_h5_set_text(file, ".", "version", "v1.2.0", err));
    ULM_TRY(add_group(file, "channel_data", "uff.channel_data", 1, &data, err));
    ULM_TRY(add_number(data, "sampling_frequency", a->sampling_frequency_hz, err));
    ULM_TRY(add_number(data, "initial_time", a->first_sample_s, err));
    ULM_TRY(add_number(data, "sound_speed", a->sound_speed_m_s, err));
    ULM_TRY(add_number(data, "modulation_frequency", a->modulation_frequency_hz, err));
    ULM_TRY(add_number(data, "PRF", a->firing_rate_hz, err));
    ULM_TRY(add_group(data, "pulse", "uff.pulse", 1, &pulse, err));
    ULM_TRY(add_number(pulse, "center_frequency", a->center_frequency_hz, err));
    ULM_TRY(add_number(pulse, "fractional_bandwidth", a->fractional_bandwidth, err));
    ULM_TRY(add_probe(data, a, err));
    ULM_TRY(add_sequence(data, a, err));
    return add_samples(data, a, c->frames, err);
}

ulm_status ulm_uff_create(MPI_Comm comm, const char *path, const ulm_acquisition *acquisition,
                          size_t frames, ulm_frames_file *file, ulm_error *err) {
    return ulm_frames_file_open(comm, path, lay_out, &(contents){acquisition, frames}, file, err);
}

ulm_status ulm_uff_write(const ulm_frames_file *file, const ulm_acquisition *acquisition,
                         size_t frame, const float complex *samples, ulm_error *err) {
    const size_t count = acquisition->n_waves * acquisition->n_elements * acquisition->n_samples;
    g_autofree float *part = g_new(float, count);
    for (size_t i = 0; i < count; i++)
        part[i] = crealf(samples[i]);
    if (acquisition->is_rf)
        return ulm_frames_file_write(file, "channel_data/data", frame, 1, part, err);
    ULM_TRY(ulm_frames_file_write(file, "channel_data/data/real", frame, 1, part, err));
    for (size_t i = 0; i < count; i++)
        part[i] = cimagf(samples[i]);
    return ulm_frames_file_write(file, "channel_data/data/imag", frame, 1, part, err);
}
