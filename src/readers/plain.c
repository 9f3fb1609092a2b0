/* Any other array, in a MAT, HDF5, NumPy or raw file: the configuration says what it is. */
#include "readers/format.h"
#include "readers/probe.h"

#include <string.h>

const char *const ulm_raw_types[] = {"auto",    "int16",     "int32",      "float32",
                                     "float64", "complex64", "complex128", NULL};

static ulm_status add_raw_layout(ulm_recording *recording, const ulm_stated *s, ulm_error *err) {
    const ulm_container *file = &recording->container;
    if (s->type == 0 || s->shape.count == 0)
        return ulm_refuse(err, "is in no format that vasculum knows; for raw samples, give "
                               "input.type, input.shape and input.axes");
    if (s->shape.count > ULM_MOST_AXES)
        return ulm_refuse(err, "input.shape has over %d axes", ULM_MOST_AXES);
    ulm_array like = ulm_array_of_type((ulm_sample_type)s->type, (int)s->shape.count);
    for (int k = 0; k < like.rank; k++)
        like.size[k] = MAX((size_t)s->shape.values[k], 1);
    const double bytes = (double)file->bytes - s->header_bytes, least = ulm_array_bytes(&like);
    for (int k = 0; k < like.rank && ulm_array_bytes(&like) == least; k++)
        like.size[k] = s->shape.values[k] == 0 ? (size_t)fmax(bytes / least, 1) : like.size[k];
    if (ulm_array_bytes(&like) != bytes || (size_t)s->header_bytes % ulm_number_size(like.type))
        return ulm_refuse(err,
                          "has %zu bytes, which input.header_bytes, input.type and input.shape do "
                          "not make up",
                          file->bytes);
    ulm_layout layout = {0};
    ULM_TRY(ulm_array_in_file(&like, file->path, (size_t)s->header_bytes, &layout.array, err));
    g_array_append_val(recording->layouts, layout);
    return ULM_OK;
}

static ulm_status add_layouts(ulm_recording *recording, const ulm_stated *s, ulm_error *err) {
    ulm_container *file = &recording->container;
    if (file->kind == ULM_BYTES)
        return add_raw_layout(recording, s, err);
    if (file->kind == ULM_NPY)
        return ulm_add_layout(recording, "", err);
    for (char **name = s->variables; name && *name; name++)
        ULM_TRY(ulm_add_layout(recording, *name, err));
    g_autoptr(GPtrArray) names = s->variables ? NULL : ulm_container_list(file);
    if (names && names->len == 0)
        return ulm_refuse(err,
                          "holds no array of samples; input.variable can name one in a struct");
    if (names && names->len > 1)
        ulm_add_need(recording, "input.variable", "which of its arrays holds the samples");
    return names && names->len == 1 ? ulm_add_layout(recording, names->pdata[0], err) : ULM_OK;
}

/* A row-column probe's firing lines do not listen, and many scanners store only the others. */
static ulm_status share_lines(ulm_recording *recording, const ulm_stated *s, ulm_error *err) {
    ulm_acquisition *a = &recording->acquisition;
    const size_t stored = a->n_elements, lines = ulm_stated_elements(&s->probe);
    if (s->probe.kind == ULM_ROW_COLUMN && lines == 2 * stored) {
        const bool is_rf = a->is_rf;
        ULM_TRY(ulm_begin_channels(recording, a->n_waves, lines, a->n_samples, err));
        a->is_rf = is_rf;
        recording->columns = g_new(int, a->n_waves *lines);
        for (size_t i = 0; i < a->n_waves * lines; i++)
            recording->columns[i] = (int)(i % stored);
    }
    ULM_TRY(ulm_place_elements(&s->probe, a, err));
    for (size_t w = 0; w < MIN(a->n_waves, s->angles_rad.count) && ulm_is_row_column(a); w++) {
        const double *angles_rad = s->angles_rad.values + 2 * w;
        ulm_direction(angles_rad[0], angles_rad[1], a->waves[w].direction);
        const int along = ulm_fires_along_y(a, w) ? ULM_Y : ULM_X;
        for (size_t e = 0; e < lines; e++)
            a->fires[w * lines + e] = ulm_line_half_length(a, e, along) > 0;
    }
    return ULM_OK;
}

static ulm_status describe_channels(ulm_recording *recording, const ulm_stated *s, ulm_error *err) {
    ulm_acquisition *a = &recording->acquisition;
    ULM_TRY(share_lines(recording, s, err));
    a->first_sample_s = NAN;
    bool steered = s->focus_m != 0;
    for (size_t i = 0; i < 2 * s->angles_rad.count; i++)
        steered |= s->angles_rad.values[i] != 0;
    if (ulm_stated_elements(&s->probe) == 0)
        ulm_add_need(recording, "probe.kind",
                     "with probe.elements and probe.pitch_mm; or else probe.positions_mm");
    if (s->angles_rad.count == 0)
        ulm_add_need(recording, "input.angles_deg", "the azimuth and elevation of each wave");
    if (steered && s->time_zero == ULM_ZERO_AUTO)
        ulm_add_need(recording, "input.time_zero",
                     "first-firing, or origin if time is 0 when a wave crosses the probe's centre");
    return ULM_OK;
}

ulm_status ulm_open_plain(ulm_recording *recording, const ulm_stated *s, const char *axes,
                          ulm_error *err) {
    g_autofree char *stated_axes = s->axes ? g_strjoinv(" ", s->axes) : NULL;
    axes = stated_axes ? stated_axes : axes;
    if (!axes)
        ulm_add_need(
            recording, "input.axes",
            "the array's axes, such as [z, x, y, frame] or [frame, wave, channel, sample]");
    if (!axes || recording->layouts->len == 0)
        return ULM_OK;
    const size_t known[ULM_ROLES] = {
        [ULM_WAVE] = s->angles_rad.count, [ULM_CHANNEL] = ulm_stated_elements(&s->probe)};
    const ulm_layout *first = ulm_layout_of(recording, 0);
    for (guint i = 0; i < recording->layouts->len; i++) {
        ulm_layout *layout = ulm_layout_of(recording, i);
        ULM_TRY(ulm_error_at(ulm_layout_name_axes(layout, axes, known, err), "input.axes", err));
        if (i > 0 &&
            (memcmp(layout->array->size, first->array->size, sizeof first->array->size) != 0 ||
             layout->array->is_complex != first->array->is_complex ||
             !ulm_layout_has_channels(layout) || layout->axes[ULM_WAVE].count > 1))
            return ulm_refuse(err,
                              "input.variable: several arrays must each hold one wave's channel "
                              "data, in one shape");
    }
    ULM_TRY(ulm_take_layout(recording, NULL, err));
    return recording->has_channels ? describe_channels(recording, s, err) : ULM_OK;
}

static ulm_status open_plain(ulm_recording *recording, const ulm_stated *stated, ulm_error *err) {
    ULM_TRY(add_layouts(recording, stated, err));
    return ulm_open_plain(recording, stated, NULL, err);
}

const ulm_format ulm_plain_format = {"a bare array", NULL, open_plain};
