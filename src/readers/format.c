#include "readers/format.h"

void ulm_add_need(ulm_recording *recording, const char *key, const char *meaning) {
    g_array_append_vals(recording->needs, &(ulm_need){key, meaning}, 1);
}

ulm_status ulm_add_layout(ulm_recording *recording, const char *name, ulm_error *err) {
    ulm_layout layout = {0};
    ULM_TRY(ulm_container_array(&recording->container, name, &layout.array, err));
    g_array_append_val(recording->layouts, layout);
    return ULM_OK;
}

ulm_status ulm_begin_channels(ulm_recording *recording, size_t waves, size_t channels,
                              size_t samples, ulm_error *err) {
    if (waves < 1 || waves > ULM_MOST_WAVES || channels < 1 || channels > ULM_MOST_CHANNELS ||
        samples < 2 || samples > ULM_MOST_SAMPLES || waves * channels > 1 << 24)
        return ulm_refuse(err,
                          "has %zu waves, %zu channels and %zu samples, which is empty or past the "
                          "limits",
                          waves, channels, samples);
    recording->has_channels = true;
    ulm_acquisition_clear(&recording->acquisition);
    recording->acquisition = (ulm_acquisition){.n_waves = waves,
                                               .n_elements = channels,
                                               .n_samples = samples,
                                               .sound_speed_m_s = ULM_USUAL_SOUND_SPEED,
                                               .sampling_frequency_hz = NAN,
                                               .modulation_frequency_hz = NAN,
                                               .center_frequency_hz = NAN,
                                               .fractional_bandwidth = NAN,
                                               .firing_rate_hz = NAN};
    ulm_acquisition_allocate(&recording->acquisition);
    return ULM_OK;
}

ulm_status ulm_take_layout(ulm_recording *recording, const char *axes, ulm_error *err) {
    ulm_layout *layout = ulm_layout_of(recording, 0);
    if (axes)
        ULM_TRY(ulm_layout_name_axes(layout, axes, NULL, err));
    recording->frames = layout->axes[ULM_FRAME].count;
    if (recording->frames > ULM_MOST_FRAMES)
        return ulm_refuse(err, "has %zu frames, which is past the limit", recording->frames);
    if (ulm_layout_has_channels(layout)) {
        ULM_TRY(ulm_begin_channels(
            recording, layout->axes[ULM_WAVE].count * recording->layouts->len,
            layout->axes[ULM_CHANNEL].count, layout->axes[ULM_SAMPLE].count, err));
        recording->acquisition.is_rf = !ulm_layout_is_complex(layout);
        return ULM_OK;
    }
    ULM_EACH_AXIS (k) {
        if (layout->axes[k].count > ULM_MOST_VOXELS_PER_AXIS)
            return ulm_refuse(err, "has %zu voxels along %c, which is past the limit",
                              layout->axes[k].count, 'x' + k);
        recording->grid.size[k] = (int)layout->axes[k].count;
    }
    return ULM_OK;
}

void ulm_take_periods(ulm_recording *recording, const double *periods_s) {
    g_autoptr(GArray) known = ULM_ARRAY(double);
    for (size_t f = 0; f < MAX(recording->frames - 1, 1); f++)
        if (periods_s[f] > 0)
            g_array_append_val(known, periods_s[f]);
    const double usual_s = ulm_quantile(ULM_ITEMS(known, double), known->len, 0.4);
    recording->frame_rate_hz = 1 / usual_s;
    for (size_t f = 1; f < recording->frames && known->len > 0; f++)
        if (!(periods_s[f - 1] > 0 && periods_s[f - 1] < 1.25 * usual_s))
            g_array_append_vals(recording->pauses,
                                &(ulm_pause){f, fmax(periods_s[f - 1] - usual_s, 0)}, 1);
}
