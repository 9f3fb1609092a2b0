/* Reads USTB's UFF channel data, as MATLAB and pyuff_ustb write it. */
#include "readers/uff.h"

static const char channel_class[] = "uff.channel_data";

static bool is_of_class(hid_t place, const char *name, const char *class) {
    g_auto(ulm_h5) object = H5Gopen2(place, name, H5P_DEFAULT);
    g_autofree char *found = ulm_h5_text(object, "class");
    return g_strcmp0(found, class) == 0;
}

GPtrArray *ulm_uff_children(hid_t group, const char *class) {
    GPtrArray *names = ulm_h5_children(group);
    for (guint i = names->len; i-- > 0;)
        if (!is_of_class(group, names->pdata[i], class))
            g_ptr_array_remove_index(names, i);
    return names;
}

bool ulm_uff_has(const ulm_container *file, const ulm_stated *stated, const char *class) {
    if (file->kind != ULM_HDF5)
        return false;
    g_autoptr(GPtrArray) found = ulm_uff_children(file->file, class);
    return stated->variables ? is_of_class(file->file, stated->variables[0], class)
                             : found->len > 0;
}

ulm_status ulm_uff_open_data(ulm_recording *recording, const ulm_stated *stated, const char *class,
                             ulm_h5 *object, ulm_error *err) {
    g_autoptr(GPtrArray) found = ulm_uff_children(recording->container.file, class);
    if (!stated->variables && found->len > 1)
        return ulm_refuse(err, "input.variable is needed: it holds both %s and %s",
                          (char *)found->pdata[0], (char *)found->pdata[1]);
    const char *name = stated->variables ? stated->variables[0] : found->pdata[0];
    g_autofree char *path = g_strconcat(name, "/data", NULL);
    *object = H5Gopen2(recording->container.file, name, H5P_DEFAULT);
    return ulm_add_layout(recording, path, err);
}

static bool recognizes(ulm_container *file, const ulm_stated *stated) {
    return ulm_uff_has(file, stated, channel_class);
}

static ulm_status read_within(hid_t place, const char *name, double low, double high,
                              double *number, ulm_error *err) {
    ULM_TRY(ulm_h5_read_numbers(place, name, 1, number, err));
    if (*number < low || *number > high)
        return ulm_refuse(err, "%s is %g, not between %g and %g: UFF is in SI units", name, *number,
                          low, high);
    return ULM_OK;
}

static double positive_number(hid_t place, const char *name) {
    return ulm_positive_or_nan(ulm_h5_number_or(place, name, NAN));
}

static ulm_status read_sampling(hid_t data, ulm_acquisition *a, ulm_error *err) {
    a->sampling_frequency_hz = ulm_h5_number_or(data, "sampling_frequency", NAN);
    a->first_sample_s = ulm_h5_number_or(data, "initial_time", NAN);
    a->sound_speed_m_s = ulm_h5_number_or(data, "sound_speed", ULM_USUAL_SOUND_SPEED);
    a->modulation_frequency_hz = ulm_h5_number_or(data, "modulation_frequency", NAN);
    if (a->is_rf && a->modulation_frequency_hz > 0)
        return ulm_refuse(err, "data is real, but modulation_frequency is not 0");
    a->center_frequency_hz = positive_number(data, "pulse/center_frequency");
    a->fractional_bandwidth = positive_number(data, "pulse/fractional_bandwidth");
    a->firing_rate_hz = positive_number(data, ulm_h5_has(data, "PRF") ? "PRF" : "prf");
    return ULM_OK;
}

static ulm_status read_probe(hid_t data, ulm_acquisition *a, ulm_error *err) {
    const size_t n = a->n_elements;
    const ulm_h5_shape shape = ulm_h5_shape_of(data, "probe/geometry");
    if (shape.rank != 2 || shape.size[0] != 7 || shape.size[1] != n)
        return ulm_refuse(err,
                          "data has %zu channels, so probe/geometry must be 7 x %zu, but it is "
                          "%zu x %zu",
                          n, n, (size_t)shape.size[0], (size_t)shape.size[1]);
    g_autofree double *geometry = g_new(double, 7 * n);
    ULM_TRY(ulm_h5_read_numbers(data, "probe/geometry", 7 * n, geometry, err));
    for (size_t e = 0; e < n; e++) {
        const double *column = geometry + e;
        a->elements[e] =
            (ulm_element){{column[0], column[n], column[2 * n]}, {column[5 * n], column[6 * n]}};
    }
    return ULM_OK;
}

static ulm_status read_wave(hid_t group, size_t index, ulm_acquisition *a, ulm_error *err) {
    enum { PLANE, SPHERICAL };
    ulm_wave *wave = &a->waves[index];
    const double wavefront = ulm_h5_number_or(group, "wavefront", SPHERICAL);
    double azimuth = 0, elevation = 0;
    if (wavefront != PLANE && wavefront != SPHERICAL)
        return ulm_refuse(err, "the wavefront is neither plane nor spherical");
    ULM_TRY(read_within(group, "source/azimuth", -7, 7, &azimuth, err));
    ULM_TRY(read_within(group, "source/elevation", -7, 7, &elevation, err));
    ulm_direction(azimuth, elevation, wave->direction);
    wave->sound_speed_m_s = ULM_USUAL_SOUND_SPEED;
    if (ulm_h5_has(group, "sound_speed"))
        ULM_TRY(read_within(group, "sound_speed", 100, 1e4, &wave->sound_speed_m_s, err));
    if (ulm_h5_has(group, "delay"))
        ULM_TRY(read_within(group, "delay", -0.1, 0.1, &wave->delay_s, err));
    double distance_m = INFINITY;
    if (wavefront == SPHERICAL)
        ULM_TRY(ulm_h5_read_numbers(group, "source/distance", 1, &distance_m, err));
    if (isfinite(distance_m)) {
        wave->distance_m = distance_m;
        /* A source in the probe's face is a single element, which diverges too. */
        wave->kind =
            distance_m * wave->direction[ULM_Z] < 1e-9 ? ULM_DIVERGING_WAVE : ULM_FOCUSED_WAVE;
    }
    const char *weights_name = "apodization/apodization_vector";
    g_autofree double *weights = g_new(double, a->n_elements);
    ulm_error absent;
    if (ulm_h5_read_numbers(group, weights_name, a->n_elements, weights, &absent) == ULM_OK)
        for (size_t e = 0; e < a->n_elements; e++)
            a->fires[index * a->n_elements + e] = weights[e] != 0;
    return ULM_OK;
}

static ulm_status read_sequence(hid_t sequence, const GPtrArray *names, ulm_acquisition *a,
                                ulm_error *err) {
    for (guint w = 0; w < names->len; w++) {
        g_auto(ulm_h5) group = H5Gopen2(sequence, names->pdata[w], H5P_DEFAULT);
        g_autofree char *place = g_strdup_printf("wave %u of the sequence", w + 1);
        ULM_TRY(ulm_error_at(read_wave(group, w, a, err), place, err));
    }
    return ULM_OK;
}

static ulm_status open_uff(ulm_recording *recording, const ulm_stated *stated, ulm_error *err) {
    ulm_acquisition *a = &recording->acquisition;
    g_auto(ulm_h5) data = H5I_INVALID_HID;
    ULM_TRY(ulm_uff_open_data(recording, stated, channel_class, &data, err));
    ULM_TRY(ulm_take_layout(recording, "frame wave channel sample", err));
    g_auto(ulm_h5) sequence = H5Gopen2(data, "sequence", H5P_DEFAULT);
    g_autoptr(GPtrArray) waves = ulm_uff_children(sequence, "uff.wave");
    if (waves->len == 0 && sequence > 0) /* a lone wave is the sequence itself */
        g_ptr_array_add(waves, g_strdup("."));
    if (waves->len != a->n_waves)
        return ulm_refuse(err,
                          "the sequence has %u waves, but data has %zu: it must be (frame, wave, "
                          "channel, sample)",
                          waves->len, a->n_waves);
    ULM_TRY(read_sampling(data, a, err));
    ULM_TRY(read_probe(data, a, err));
    return read_sequence(sequence, waves, a, err);
}

const ulm_format ulm_uff_format = {"UFF channel data", recognizes, open_uff};
