/* Reads USTB's UFF channel data, as MATLAB and pyuff_ustb write it. */
#include "formats/h5.h"
#include "formats/recording.h"

#include <string.h>

typedef struct {
    ulm_h5 file, parts[2]; /* real and imaginary; RF has only the first */
    int rank;
} uff_state;

static bool is_of_class(hid_t object, const char *class) {
    g_autofree char *found = ulm_h5_text(object, "class");
    return g_strcmp0(found, class) == 0;
}

static herr_t add_name(hid_t group, const char *name, const H5L_info_t *link, void *names) {
    (void)group, (void)link;
    g_ptr_array_add(names, g_strdup(name));
    return 0;
}

static int by_version(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Names are free in UFF: objects are known by their class. */
static GPtrArray *children_of_class(hid_t group, const char *class) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_name, names);
    for (guint i = names->len; i-- > 0;) {
        g_auto(ulm_h5) child = H5Gopen2(group, names->pdata[i], H5P_DEFAULT);
        if (!is_of_class(child, class))
            g_ptr_array_remove_index(names, i);
    }
    g_ptr_array_sort(names, by_version);
    return names;
}

static bool recognizes(const char *path) {
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ulm_error ignored;
    if (ulm_h5_open(path, &file, &ignored) != ULM_OK)
        return false;
    g_autoptr(GPtrArray) found = children_of_class(file, "uff.channel_data");
    return found->len > 0;
}

static ulm_status read_within(hid_t place, const char *name, double low, double high,
                              double *number, ulm_error *err) {
    ULM_TRY(ulm_h5_read_numbers(place, name, 1, number, err));
    if (*number < low || *number > high)
        return ulm_refuse(err, "%s is %g, not between %g and %g: UFF is in SI units", name, *number,
                          low, high);
    return ULM_OK;
}

static double positive_or_nan(hid_t place, const char *name) {
    const double number = ulm_h5_number_or(place, name, NAN);
    return number > 0 && isfinite(number) ? number : NAN;
}

static ulm_status read_sampling(hid_t data, bool is_complex, ulm_acquisition *a, ulm_error *err) {
    ULM_TRY(read_within(data, "sampling_frequency", 1e4, 1e10, &a->sampling_frequency_hz, err));
    ULM_TRY(read_within(data, "initial_time", -0.1, 0.1, &a->first_sample_s, err));
    ULM_TRY(read_within(data, "sound_speed", 100, 1e4, &a->sound_speed_m_s, err));
    if (is_complex)
        ULM_TRY(
            read_within(data, "modulation_frequency", 0, 1e9, &a->modulation_frequency_hz, err));
    else if (ulm_h5_number_or(data, "modulation_frequency", 0) != 0)
        return ulm_refuse(err, "data is real, but modulation_frequency is not 0");
    a->is_rf = !is_complex;
    a->center_frequency_hz = positive_or_nan(data, "pulse/center_frequency");
    if (isnan(a->center_frequency_hz) && a->modulation_frequency_hz > 0)
        a->center_frequency_hz = a->modulation_frequency_hz;
    a->fractional_bandwidth = positive_or_nan(data, "pulse/fractional_bandwidth");
    a->firing_rate_hz = positive_or_nan(data, ulm_h5_has(data, "PRF") ? "PRF" : "prf");
    return ULM_OK;
}

static ulm_status read_probe(hid_t data, ulm_acquisition *a, ulm_error *err) {
    const size_t n = a->n_elements;
    const ulm_h5_shape shape = ulm_h5_shape_of(data, "probe/geometry");
    if (shape.rank != 2 || shape.size[0] != 7 || shape.size[1] != n)
        return ulm_refuse(err,
                          "data has %zu channels, so probe/geometry must be 7 x %zu, but it is "
                          "%llu x %llu",
                          n, n, shape.size[0], shape.size[1]);
    g_autofree double *geometry = g_new(double, 7 * n);
    ULM_TRY(ulm_h5_read_numbers(data, "probe/geometry", 7 * n, geometry, err));
    for (size_t e = 0; e < n; e++) {
        const double *column = geometry + e;
        a->elements[e] =
            (ulm_element){{column[0], column[n], column[2 * n]}, {column[5 * n], column[6 * n]}};
        if (ulm_length(a->elements[e].position_m) > 0.5 ||
            hypot(column[5 * n], column[6 * n]) > 0.5)
            return ulm_refuse(err, "probe/geometry spans over a metre: UFF is in SI units");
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
    wave->sound_speed_m_s = 1540;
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

/* Data is (frame, wave, channel, sample), less any leading axes of length 1. */
static ulm_status open_samples(hid_t data, ulm_recording *recording, ulm_error *err) {
    uff_state *state = recording->state;
    const bool is_complex = ulm_h5_has(data, "data/real");
    const char *first = is_complex ? "data/real" : "data";
    const ulm_h5_shape shape = ulm_h5_shape_of(data, first);
    const ulm_h5_shape other = ulm_h5_shape_of(data, is_complex ? "data/imag" : first);
    if (shape.rank < 2 || shape.rank > 4)
        return ulm_refuse(err, "data has %d axes: it must be (frame, wave, channel, sample)",
                          shape.rank);
    if (memcmp(shape.size, other.size, sizeof shape.size) != 0)
        return ulm_refuse(err, "data/real and data/imag differ in shape");
    hsize_t size[4] = {1, 1, 1, 1};
    memcpy(size + 4 - shape.rank, shape.size, (size_t)shape.rank * sizeof *size);
    if (size[0] < 1 || size[0] > ULM_MOST_FRAMES || size[1] < 1 || size[1] > ULM_MOST_WAVES ||
        size[2] < 1 || size[2] > ULM_MOST_CHANNELS || size[3] < 2 || size[3] > ULM_MOST_SAMPLES)
        return ulm_refuse(err,
                          "data has %llu frames, %llu waves, %llu channels and %llu samples, "
                          "which is empty or past the limits",
                          size[0], size[1], size[2], size[3]);
    recording->frames = size[0];
    recording->acquisition =
        (ulm_acquisition){.n_waves = size[1], .n_elements = size[2], .n_samples = size[3]};
    state->rank = shape.rank;
    state->parts[0] = H5Dopen2(data, first, H5P_DEFAULT);
    state->parts[1] = is_complex ? H5Dopen2(data, "data/imag", H5P_DEFAULT) : H5I_INVALID_HID;
    return ULM_OK;
}

static ulm_status open_uff(ulm_recording *recording, ulm_error *err) {
    uff_state *state = recording->state = g_new0(uff_state, 1);
    ulm_acquisition *a = &recording->acquisition;
    recording->has_channels = true;
    ULM_TRY(ulm_h5_open(recording->path, &state->file, err));
    g_autoptr(GPtrArray) found = children_of_class(state->file, "uff.channel_data");
    if (found->len != 1)
        return ulm_refuse(err, "holds %u sets of channel data: save each in a file of its own",
                          found->len);
    g_auto(ulm_h5) data = H5Gopen2(state->file, found->pdata[0], H5P_DEFAULT);
    ULM_TRY(open_samples(data, recording, err));

    g_auto(ulm_h5) sequence = H5Gopen2(data, "sequence", H5P_DEFAULT);
    g_autoptr(GPtrArray) waves = children_of_class(sequence, "uff.wave");
    if (waves->len == 0 && sequence > 0) /* a lone wave is the sequence itself */
        g_ptr_array_add(waves, g_strdup("."));
    if (waves->len != a->n_waves)
        return ulm_refuse(err,
                          "the sequence has %u waves, but data has %zu: it must be (frame, wave, "
                          "channel, sample)",
                          waves->len, a->n_waves);
    ulm_acquisition_allocate(a);
    ULM_TRY(read_sampling(data, state->parts[1] > 0, a, err));
    ULM_TRY(read_probe(data, a, err));
    return read_sequence(sequence, waves, a, err);
}

static void close_uff(void *opaque) {
    uff_state *state = opaque;
    ulm_h5_close(&state->parts[0]);
    ulm_h5_close(&state->parts[1]);
    ulm_h5_close(&state->file);
    g_free(state);
}

static ulm_status read_channels(const ulm_recording *recording, const ulm_channel_request *request,
                                ulm_error *err) {
    const uff_state *state = recording->state;
    const ulm_acquisition *a = &recording->acquisition;
    const hsize_t start[4] = {request->first_frame, request->wave, 0, 0};
    const hsize_t count[4] = {request->frames, 1, a->n_elements, a->n_samples};
    const int missing = 4 - state->rank;
    for (int part = 0; part < (a->is_rf ? 1 : 2); part++)
        if (ulm_h5_read_box(state->parts[part], H5T_NATIVE_FLOAT, start + missing, count + missing,
                            part ? request->imaginary : request->real) < 0)
            return ulm_refuse(err, "cannot read from frame %zu: %s", request->first_frame,
                              ulm_h5_cause());
    return ULM_OK;
}

const ulm_format ulm_uff_format = {.name = "UFF channel data",
                                   .recognizes = recognizes,
                                   .open = open_uff,
                                   .close = close_uff,
                                   .read_channels = read_channels};
