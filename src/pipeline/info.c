/* Describes files, and suggests a configuration for them. */
#include "formats/result.h"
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

static double wavelength_of(const ulm_recording *recording) {
    return recording->has_channels ? ulm_wavelength(&recording->acquisition)
                                   : recording->wavelength_m;
}

ulm_status ulm_describe(const char *path, char **description, ulm_error *err) {
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    *description = ulm_result_open(path, &file, err) == ULM_OK ? ulm_result_describe(file) : NULL;
    if (*description)
        return ULM_OK;
    g_auto(ulm_recording) recording = {0};
    ULM_TRY(ulm_recording_open(path, &recording, err));
    GString *text = g_string_new("");
    g_string_append_printf(text, "  %s\n  frames: %zu\n", recording.format->name, recording.frames);
    if (recording.has_channels)
        describe_channels(text, &recording.acquisition);
    const ulm_grid *grid = &recording.grid;
    for (int k = 0; k < 3 && !recording.has_channels; k++)
        g_string_append_printf(text, "  %c: %d voxels of %.4g mm from %.4g mm\n", 'x' + k,
                               grid->size[k], grid->step_m[k] * 1e3, grid->origin_m[k] * 1e3);
    add_known(text, "wavelength", wavelength_of(&recording) * 1e3, "mm");
    add_known(text, "frame rate", recording.frame_rate_hz, "Hz");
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
    g_autoptr(GString) yaml = g_string_new("input:\n  files:\n");
    g_auto(ulm_recording) recording = {0};
    *out = NULL;
    if (!paths || !*paths)
        return ulm_refuse(err, "name at least one recording");
    for (; *paths; paths++) {
        g_autofree char *absolute = g_canonicalize_filename(*paths, NULL);
        ulm_recording_clear(&recording);
        ULM_TRY(ulm_recording_open(*paths, &recording, err));
        ulm_append_quoted(g_string_append(yaml, "    - "), absolute);
        g_string_append_c(yaml, '\n');
    }
    if (isnan(recording.frame_rate_hz))
        g_string_append(
            yaml, "  frame_rate_hz: auto # not in the file: write the volumes a second here\n");
    if (isnan(wavelength_of(&recording)))
        g_string_append(yaml, "  wavelength_mm: auto # not in the file: write it here\n");
    else if (recording.has_channels)
        ULM_TRY(suggest_grid(yaml, &recording.acquisition, err));
    *out = g_strdup(yaml->str);
    return ULM_OK;
}
