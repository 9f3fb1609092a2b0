#include "readers/format.h"

static const ulm_format *const formats[] = {
    &ulm_uff_format,  &ulm_uff_volumes_format, &ulm_zea_format,        &ulm_verasonics_format,
    &ulm_must_format, &ulm_volumes_format,     &ulm_ultratrace_format, &ulm_block_format,
};

static ulm_recording blank(void) {
    return (ulm_recording){.format = &ulm_plain_format,
                           .needs = ULM_ARRAY(ulm_need),
                           .companions = g_ptr_array_new_with_free_func(g_free),
                           .frame_rate_hz = NAN,
                           .wavelength_m = NAN,
                           .pauses = ULM_ARRAY(ulm_pause),
                           .grid.step_m = {NAN, NAN, NAN},
                           .layouts = ULM_ARRAY(ulm_layout)};
}

ulm_status ulm_recording_open(const char *path, const ulm_stated *stated, ulm_recording *recording,
                              ulm_error *err) {
    *recording = blank();
    ULM_TRY(ulm_container_open(path, &recording->container, err));
    /* Stated axes mean a bare array, but for a block, whose grid still counts. */
    for (size_t i = 0; i < G_N_ELEMENTS(formats) && recording->format == &ulm_plain_format; i++)
        if ((!stated->axes || formats[i] == &ulm_block_format) &&
            formats[i]->recognizes(&recording->container, stated))
            recording->format = formats[i];
    ULM_TRY(ulm_error_at(recording->format->open(recording, stated, err), path, err));
    return ulm_error_at(ulm_apply_stated(recording, stated, err), path, err);
}

ulm_status ulm_recording_of_array(ulm_array *array, const ulm_stated *stated,
                                  ulm_recording *recording, ulm_error *err) {
    *recording = blank();
    recording->container.path = g_strdup("the array in memory");
    g_array_append_vals(recording->layouts, &(ulm_layout){array}, 1);
    ULM_TRY(ulm_open_plain(recording, stated, NULL, err));
    return ulm_apply_stated(recording, stated, err);
}

ulm_status ulm_recording_check(const ulm_recording *recording, ulm_error *err) {
    g_autoptr(GString) list = g_string_new("");
    const ulm_need *needs = ULM_ITEMS(recording->needs, ulm_need);
    const guint count = recording->needs->len;
    for (guint i = 0; i < count; i++)
        g_string_append_printf(list, "%s%s is needed (%s)", i ? "; " : "", needs[i].key,
                               needs[i].meaning);
    return count
               ? ulm_refuse(err, "%s does not say enough: %s", recording->container.path, list->str)
               : ULM_OK;
}

void ulm_recording_clear(ulm_recording *recording) {
    if (recording->state)
        recording->format->close(recording->state);
    for (guint i = 0; recording->layouts && i < recording->layouts->len; i++)
        ulm_layout_clear(ulm_layout_of(recording, i));
    g_clear_pointer(&recording->layouts, g_array_unref);
    g_clear_pointer(&recording->needs, g_array_unref);
    g_clear_pointer(&recording->pauses, g_array_unref);
    g_clear_pointer(&recording->companions, g_ptr_array_unref);
    g_free(recording->columns);
    ulm_acquisition_clear(&recording->acquisition);
    ulm_container_clear(&recording->container);
    *recording = (ulm_recording){0};
}

ulm_status ulm_recording_read_channels(ulm_recording *recording, ulm_channel_request request,
                                       ulm_channel_view *view, ulm_error *err) {
    const size_t elements = recording->acquisition.n_elements, wave = request.wave;
    view->columns = recording->columns ? recording->columns + wave * elements : NULL;
    view->conjugate = recording->conjugate;
    if (recording->format->read_channels)
        return recording->format->read_channels(recording, request, view, err);
    const bool each_apart = recording->layouts->len > 1;
    request.wave = each_apart ? 0 : wave;
    return ulm_layout_read_channels(ulm_layout_of(recording, each_apart ? wave : 0), request, view,
                                    err);
}

ulm_status ulm_recording_read_volumes(ulm_recording *recording, size_t first,
                                      const ulm_volumes *target, ulm_error *err) {
    if (recording->format->turn_to)
        ULM_TRY(recording->format->turn_to(recording, &first, err));
    return ulm_layout_read_volumes(ulm_layout_of(recording, 0), first, recording->conjugate, target,
                                   err);
}

double ulm_recording_bytes(const ulm_recording *recording) {
    double bytes = 0;
    for (guint i = 0; i < recording->layouts->len; i++)
        bytes += ulm_layout_bytes(ulm_layout_of(recording, i));
    return bytes;
}

static bool alike(double a, double b) {
    return isnan(a) ? isnan(b) : fabs(a - b) <= 1e-6 * fabs(a);
}

const char *ulm_recording_difference(const ulm_recording *a, const ulm_recording *b) {
    if (a->has_channels != b->has_channels)
        return "kind of data";
    if (!alike(a->frame_rate_hz, b->frame_rate_hz) || !alike(a->wavelength_m, b->wavelength_m))
        return "frame rate or wavelength";
    if (a->has_channels)
        return ulm_acquisition_difference(&a->acquisition, &b->acquisition);
    ULM_EACH_AXIS (k)
        if (a->grid.size[k] != b->grid.size[k] || !alike(a->grid.step_m[k], b->grid.step_m[k]) ||
            fabs(a->grid.origin_m[k] - b->grid.origin_m[k]) > 1e-3 * a->grid.step_m[k])
            return "grid";
    return NULL;
}
