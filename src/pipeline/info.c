/* Describes files, and suggests a configuration for them. */
#include "formats/result.h"
#include "pipeline/inputs.h"
#include "pipeline/study.h"

static void add_known(GString *text, const char *name, double value, const char *unit) {
    if (isnan(value))
        g_string_append_printf(text, "  %s: not in the file\n", name);
    else
        g_string_append_printf(text, "  %s: %.6g %s\n", name, value, unit);
}

static void describe_channels(GString *text, const ulm_acquisition *a) {
    const char *const kinds[] = {"plane", "diverging", "focused"};
    double spans_m[3][2];
    ulm_probe_span(a, ULM_X, spans_m[ULM_X]);
    ulm_probe_span(a, ULM_Y, spans_m[ULM_Y]);
    ulm_recorded_depths(a, spans_m[ULM_Z]);
    g_string_append_printf(text, "  probe: %zu %s, x %.4g to %.4g mm, y %.4g to %.4g mm\n",
                           a->n_elements, ulm_is_row_column(a) ? "row-column lines" : "elements",
                           spans_m[0][0] * 1e3, spans_m[0][1] * 1e3, spans_m[1][0] * 1e3,
                           spans_m[1][1] * 1e3);
    g_string_append_printf(text, "  waves: %zu, %s\n", a->n_waves, kinds[a->waves[0].kind]);
    g_string_append_printf(text,
                           "  samples: %zu of %s at %.6g MHz, from depths of %.2f to %.2f mm\n",
                           a->n_samples, a->is_rf ? "RF" : "IQ", a->sampling_frequency_hz / 1e6,
                           spans_m[2][0] * 1e3, spans_m[2][1] * 1e3);
    add_known(text, "sound speed", a->sound_speed_m_s, "m/s");
    add_known(text, "centre frequency", a->center_frequency_hz / 1e6, "MHz");
    add_known(text, "firing rate", a->firing_rate_hz, "Hz");
}

static void describe_volumes(GString *text, const ulm_recording *recording) {
    const ulm_grid *grid = &recording->grid;
    ULM_EACH_AXIS (k) {
        g_string_append_printf(text, "  %c: %d voxels", 'x' + k, grid->size[k]);
        if (!isnan(grid->step_m[k]))
            g_string_append_printf(text, " of %.4g mm from %.4g mm", grid->step_m[k] * 1e3,
                                   grid->origin_m[k] * 1e3);
        g_string_append_c(text, '\n');
    }
}

/* For a file whose axes are unknown: what there is to choose from. */
static void list_arrays(GString *text, const char *margin, ulm_recording *recording) {
    enum { MOST_SHOWN = 20 };
    g_autoptr(GPtrArray) names = ulm_container_list(&recording->container);
    if (recording->container.kind == ULM_NPY)
        g_ptr_array_add(names, g_strdup("array"));
    for (guint i = 0; i < MIN(names->len, MOST_SHOWN); i++) {
        g_autoptr(ulm_array) array = NULL;
        ulm_error ignored;
        if (ulm_container_array(&recording->container, names->pdata[i], &array, &ignored) != ULM_OK)
            continue;
        g_autofree char *shape = ulm_array_describe(array),
                        *name = g_strescape(names->pdata[i], NULL);
        g_string_append_printf(text, "%s%s: %s\n", margin, name, shape);
    }
}

ulm_status ulm_describe(const char *path, char **description, ulm_error *err) {
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    const ulm_status as_result = ulm_result_open(path, &file, err);
    *description = as_result == ULM_OK ? ulm_result_describe(file) : NULL;
    if (*description || (as_result != ULM_OK && file > 0 && ulm_h5_has(file, "maps")))
        return as_result;
    g_auto(ulm_recording) recording = {0};
    ULM_TRY(ulm_open_unstated(path, &recording, err));
    GString *text = g_string_new("");
    g_string_append_printf(text, "  %s\n", recording.format->name);
    if (recording.frames == 0)
        list_arrays(text, "  ", &recording);
    else
        g_string_append_printf(text, "  frames: %zu\n  pauses: %u\n", recording.frames,
                               recording.pauses->len);
    if (recording.has_channels)
        describe_channels(text, &recording.acquisition);
    else if (recording.frames > 0)
        describe_volumes(text, &recording);
    add_known(text, "wavelength", recording.wavelength_m * 1e3, "mm");
    add_known(text, "frame rate", recording.frame_rate_hz, "Hz");
    for (guint i = 0; i < recording.needs->len; i++)
        g_string_append_printf(text, "  needs %s: %s\n",
                               g_array_index(recording.needs, ulm_need, i).key,
                               g_array_index(recording.needs, ulm_need, i).meaning);
    *description = g_string_free(text, false);
    return ULM_OK;
}

static ulm_status suggest_grid(GString *yaml, const ulm_acquisition *acquisition, ulm_error *err) {
    ulm_config config = {.grid = {{{NAN}, {NAN}, {NAN}}, {NAN, NAN, NAN}}};
    ulm_grid grid;
    ULM_TRY(ulm_choose_grid(&config, acquisition, &grid, err));
    g_string_append(yaml, "grid: # all that the probe sees; a smaller one is faster\n");
    ULM_EACH_AXIS (k)
        g_string_append_printf(yaml, "  %c_mm: [%.4g, %.4g]\n", 'x' + k,
                               config.grid.span_m[k][0] * 1e3, config.grid.span_m[k][1] * 1e3);
    g_string_append_printf(yaml, "  step_mm: %.4g\n", grid.step_m[0] * 1e3);
    return ULM_OK;
}

ulm_status ulm_suggest_configuration(const char *const *paths, char **out, ulm_error *err) {
    g_autoptr(GString) yaml = g_string_new("input.files:\n");
    g_auto(ulm_recording) recording = {0};
    *out = NULL;
    if (!paths || !*paths)
        return ulm_refuse(err, "name at least one recording");
    for (; *paths; paths++) {
        g_autofree char *absolute = g_canonicalize_filename(*paths, NULL);
        ulm_recording_clear(&recording);
        ULM_TRY(ulm_open_unstated(*paths, &recording, err));
        ulm_append_quoted(g_string_append(yaml, "  - "), absolute);
        g_string_append_c(yaml, '\n');
    }
    if (recording.frames == 0)
        list_arrays(yaml, "# ", &recording);
    for (guint i = 0; i < recording.needs->len; i++)
        g_string_append_printf(yaml, "%s: auto # not in the file, so write it here: %s\n",
                               g_array_index(recording.needs, ulm_need, i).key,
                               g_array_index(recording.needs, ulm_need, i).meaning);
    const ulm_acquisition *a = &recording.acquisition;
    if (a->n_waves > 1 && isnan(a->firing_rate_hz))
        g_string_append(yaml, "input.firing_rate_hz: auto # not in the file; with it, motion "
                              "between firings is undone\n");
    if (recording.has_channels &&
        !isnan(recording.wavelength_m * a->sampling_frequency_hz * a->first_sample_s))
        ULM_TRY(suggest_grid(yaml, &recording.acquisition, err));
    *out = g_strdup(yaml->str);
    return ULM_OK;
}
