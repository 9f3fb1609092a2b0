#include "report/corrections.h"

ulm_motion_summary ulm_motion_summarize(const ulm_result_header *r) {
    ulm_motion_summary s = {NAN};
    size_t begun = 0; /* ensembles */
    for (guint f = 0; f < r->motion->len; f++) {
        const ulm_frame_motion *m = &g_array_index(r->motion, ulm_frame_motion, f);
        begun += begun < r->ensembles && r->per_ensemble[begun].first_frame == (int64_t)f;
        s.largest_shift_m = fmax(s.largest_shift_m, ulm_length(m->shift_m));
        s.used += m->used;
        s.corrected += m->corrected;
        s.left_out += begun > 0 && r->per_ensemble[begun - 1].used && !m->used;
        s.unregistered += m->used && !m->registered;
    }
    return s;
}

char *ulm_motion_words(const ulm_result_header *r) {
    const ulm_motion_summary s = ulm_motion_summarize(r);
    if (isnan(s.largest_shift_m))
        return g_strdup("not measured");
    GString *words = g_string_new("");
    g_string_printf(words, "up to %.2f wavelengths; %zu frames corrected and %zu left out",
                    s.largest_shift_m / r->wavelength_m, s.corrected, s.left_out);
    if (s.unregistered > 0)
        g_string_append_printf(words, "; in %zu the reference was not found", s.unregistered);
    return g_string_free(words, false);
}

char *ulm_screen_words(const ulm_result_header *r) {
    const ulm_screen *screen = r->screen;
    const ulm_screen_summary s = ulm_screen_summarize(screen);
    GString *words =
        g_string_new(isnan(screen->gain_db) ? "not measured" : "no delays worth correcting");
    if (s.rms_delay_s > 0)
        g_string_printf(words, "delays of %.1f ns RMS are undone, which gains %.1f dB",
                        s.rms_delay_s * 1e9, screen->gain_db);
    if (s.weighted > 0)
        g_string_append_printf(words, "; channels muted %zu, turned down %zu", s.muted,
                               s.weighted - s.muted);
    if (!isnan(screen->sound_speed_m_s))
        g_string_append_printf(words, "; the echoes suggest a sound speed of %.0f m/s",
                               screen->sound_speed_m_s);
    if (!isnan(screen->sound_speed_m_s + r->acquisition->sound_speed_m_s))
        g_string_append_printf(words, ", and %.0f was used", r->acquisition->sound_speed_m_s);
    return g_string_free(words, false);
}
