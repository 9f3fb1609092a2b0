/* Lays the user's statements over what a format has read, and finds what is still missing. */
#include "readers/format.h"
#include "readers/probe.h"
#include "readers/transmit.h"

static void override(double *value, double stated) {
    *value = isnan(stated) ? *value : stated;
}

static void need_if_unknown(ulm_recording *recording, double value, const char *key,
                            const char *meaning) {
    if (isnan(value))
        ulm_add_need(recording, key, meaning);
}

static ulm_status stated_wavelength(const ulm_stated *s, double sound_speed_m_s,
                                    double *wavelength_m, ulm_error *err) {
    const double by_frequency_m = sound_speed_m_s / s->center_frequency_hz;
    if (fabs(s->wavelength_m / by_frequency_m - 1) > 1e-3)
        return ulm_refuse(err,
                          "input.wavelength_mm and input.center_frequency_mhz disagree: give one");
    override(wavelength_m, by_frequency_m);
    override(wavelength_m, s->wavelength_m);
    return ULM_OK;
}

static ulm_status apply_to_waves(ulm_acquisition *a, const ulm_stated *s, ulm_error *err) {
    const size_t angles = s->angles_rad.count;
    if (angles > 0 && angles != a->n_waves)
        return ulm_refuse(err, "has %zu waves, but input.angles_deg lists %zu", a->n_waves, angles);
    override(&a->first_sample_s, s->first_sample_s);
    for (size_t w = 0; w < a->n_waves; w++) {
        ulm_wave *wave = &a->waves[w];
        if (!isnan(s->sound_speed_m_s))
            ulm_refract_wave(wave, s->sound_speed_m_s);
        if (angles > 0)
            ulm_steer_wave(wave, s->angles_rad.values + 2 * w, s->focus_m);
        if (s->time_zero != ULM_ZERO_AUTO)
            wave->delay_s = s->time_zero == ULM_ZERO_AT_ORIGIN ? 0 : ulm_first_firing(a, w);
        wave->delay_s -= s->time_offset_s;
    }
    return ULM_OK;
}

static ulm_status check_range(double value, double low, double high, const char *what,
                              const char *key, ulm_error *err) {
    if (value < low || value > high)
        return ulm_refuse(err, "its %s is %g, not between %g and %g in SI units; %s can correct it",
                          what, value, low, high, key);
    return ULM_OK;
}

static ulm_status check_channels(const ulm_acquisition *a, ulm_error *err) {
    ULM_TRY(check_range(a->sampling_frequency_hz, 1e4, 1e10, "sampling frequency",
                        "input.sampling_frequency_mhz", err));
    ULM_TRY(check_range(a->modulation_frequency_hz, 0, 1e9, "demodulation frequency",
                        "input.demodulation_frequency_mhz", err));
    ULM_TRY(
        check_range(a->first_sample_s, -0.1, 0.1, "initial time", "input.first_sample_us", err));
    ULM_TRY(check_range(a->sound_speed_m_s, 100, 1e4, "sound speed", "input.sound_speed_m_s", err));
    for (const ulm_element *e = a->elements; e < a->elements + a->n_elements; e++)
        if (!(ulm_length(e->position_m) <= 0.5 && hypot(e->size_m[0], e->size_m[1]) <= 0.5))
            return ulm_refuse(
                err, "its probe spans over a metre, or holds a NaN: it must be in SI units");
    for (const ulm_wave *w = a->waves; w < a->waves + a->n_waves; w++)
        if (!(fabs(w->delay_s) <= 0.1))
            return ulm_refuse(err, "a wave's delay is %g s: it must be in SI units", w->delay_s);
    return ULM_OK;
}

static ulm_status apply_to_channels(ulm_recording *recording, const ulm_stated *s, ulm_error *err) {
    ulm_acquisition *a = &recording->acquisition;
    override(&a->sound_speed_m_s, s->sound_speed_m_s);
    override(&a->sampling_frequency_hz, s->sampling_frequency_hz);
    override(&a->modulation_frequency_hz, s->demodulation_frequency_hz);
    override(&a->fractional_bandwidth, s->bandwidth);
    override(&a->firing_rate_hz, s->firing_rate_hz);
    if (!a->is_rf && a->modulation_frequency_hz > 0 && isnan(a->center_frequency_hz))
        a->center_frequency_hz = a->modulation_frequency_hz;
    double wavelength_m = NAN;
    ULM_TRY(stated_wavelength(s, a->sound_speed_m_s, &wavelength_m, err));
    override(&a->center_frequency_hz, a->sound_speed_m_s / wavelength_m);
    recording->wavelength_m = ulm_wavelength(a);
    if (a->is_rf)
        a->modulation_frequency_hz = 0;
    ULM_TRY(ulm_place_elements(&s->probe, a, err));
    ULM_TRY(apply_to_waves(a, s, err));
    need_if_unknown(recording, a->center_frequency_hz, "input.center_frequency_mhz",
                    "of the echoes");
    need_if_unknown(recording, a->sampling_frequency_hz, "input.sampling_frequency_mhz",
                    "of the samples, or of their I and Q pairs");
    need_if_unknown(recording, a->modulation_frequency_hz, "input.demodulation_frequency_mhz",
                    "by which the IQ was demodulated");
    need_if_unknown(recording, a->first_sample_s, "input.first_sample_us",
                    "the time from the firing to the first sample");
    return check_channels(a, err);
}

static ulm_status apply_to_volumes(ulm_recording *recording, const ulm_stated *s, ulm_error *err) {
    ulm_grid *grid = &recording->grid;
    ULM_TRY(
        stated_wavelength(s, isnan(s->sound_speed_m_s) ? ULM_USUAL_SOUND_SPEED : s->sound_speed_m_s,
                          &recording->wavelength_m, err));
    need_if_unknown(recording, recording->wavelength_m, "input.wavelength_mm",
                    "at the centre frequency");
    if (isnan(grid->step_m[ULM_X]) && isnan(s->voxel_m[ULM_X]))
        ulm_add_need(recording, "input.voxel_mm", "the voxel's size along x, y and z");
    const double unit_m = recording->grid_in_wavelengths ? recording->wavelength_m : 1;
    ULM_EACH_AXIS (k) {
        grid->step_m[k] *= unit_m;
        grid->origin_m[k] *= unit_m;
        override(&grid->step_m[k], s->voxel_m[k]);
        override(&grid->origin_m[k], s->origin_m[k]);
    }
    if (grid->size[ULM_Y] == 1 && !(fabs(grid->step_m[ULM_Y]) > 0))
        grid->step_m[ULM_Y] = fabs(grid->step_m[ULM_X]);
    for (int k = 0; k < 3 && !isnan(unit_m * grid->step_m[ULM_X]); k++) {
        const double step_m = fabs(grid->step_m[k]);
        if (!(step_m >= 1e-7 && step_m <= 0.01 && fabs(grid->origin_m[k]) < 1))
            return ulm_refuse(err,
                              "its origin (%g) and step (%g) along %c must be in metres; "
                              "input.origin_mm and input.voxel_mm can correct them",
                              grid->origin_m[k], grid->step_m[k], 'x' + k);
        ulm_layout_of(recording, 0)->axes[k].reversed = grid->step_m[k] < 0;
        grid->origin_m[k] = fmin(grid->origin_m[k], ulm_grid_at(grid, k, grid->size[k] - 1));
        grid->step_m[k] = step_m;
    }
    return ULM_OK;
}

ulm_status ulm_apply_stated(ulm_recording *recording, const ulm_stated *stated, ulm_error *err) {
    recording->conjugate ^= stated->conjugate;
    override(&recording->frame_rate_hz, stated->frame_rate_hz);
    need_if_unknown(recording, recording->frame_rate_hz, "input.frame_rate_hz", "volumes a second");
    if (recording->frames == 0)
        return ULM_OK;
    ULM_TRY(recording->has_channels ? apply_to_channels(recording, stated, err)
                                    : apply_to_volumes(recording, stated, err));
    ULM_TRY(
        check_range(recording->frame_rate_hz, 1, 1e5, "frame rate", "input.frame_rate_hz", err));
    return check_range(recording->wavelength_m, 1e-5, 0.01, "wavelength", "input.wavelength_mm",
                       err);
}
