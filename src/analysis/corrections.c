#include "analysis/corrections.h"

enum { WIDTH = 900, HEIGHT = 220, PROBE_PIXELS = 360 };

/* NaN if none was measured. */
static double largest_shift_m(const GArray *motion) {
    double largest_m = NAN;
    for (guint f = 0; f < motion->len; f++)
        largest_m = fmax(largest_m, ulm_length(g_array_index(motion, ulm_frame_motion, f).shift_m));
    return largest_m;
}

char *ulm_motion_words(const ulm_result_header *r) {
    const double largest_m = largest_shift_m(r->motion);
    const ulm_ensemble_record *e = r->per_ensemble;
    size_t corrected = 0, left_out = 0, unregistered = 0;
    if (isnan(largest_m))
        return g_strdup("not measured");
    for (guint f = 0; f < r->motion->len; f++) {
        const ulm_frame_motion *m = &g_array_index(r->motion, ulm_frame_motion, f);
        e += e + 1 < r->per_ensemble + r->ensembles && e[1].first_frame == (int64_t)f;
        corrected += m->corrected;
        left_out += e->used && !m->used;
        unregistered += m->used && !m->registered;
    }
    GString *words = g_string_new("");
    g_string_printf(words, "up to %.2f wavelengths; %zu frames corrected and %zu left out",
                    largest_m / r->wavelength_m, corrected, left_out);
    if (unregistered > 0)
        g_string_append_printf(words, "; in %zu the reference was not found", unregistered);
    return g_string_free(words, false);
}

char *ulm_screen_words(const ulm_result_header *r) {
    const ulm_screen *screen = r->screen;
    const ulm_screen_summary s = ulm_screen_summarize(screen);
    GString *words =
        g_string_new(isnan(screen->gain_db) ? "not measured" : "none worth correcting");
    if (s.rms_delay_s > 0)
        g_string_printf(words, "delays of %.1f ns RMS are undone, which gains %.1f dB",
                        s.rms_delay_s * 1e9, screen->gain_db);
    if (s.weighted > 0)
        g_string_append_printf(words, "; channels muted %zu, turned down %zu", s.muted,
                               s.weighted - s.muted);
    if (!isnan(screen->sound_speed_m_s))
        g_string_append_printf(words,
                               "; the echoes suggest a sound speed of %.0f m/s, and %.0f was used",
                               screen->sound_speed_m_s, r->acquisition->sound_speed_m_s);
    return g_string_free(words, false);
}

/* Each column of pixels gets the least and the most of its frames. */
static void add_curve(GString *svg, const GArray *motion, int axis, double top_m) {
    const size_t columns = MIN(WIDTH, motion->len);
    char pen = 'M';
    for (size_t c = 0; c < columns; c++) {
        double span_m[2] = {NAN, NAN};
        for (size_t f = ulm_share(motion->len, c, columns);
             f < ulm_share(motion->len, c + 1, columns); f++) {
            span_m[0] = fmin(span_m[0], g_array_index(motion, ulm_frame_motion, f).shift_m[axis]);
            span_m[1] = fmax(span_m[1], g_array_index(motion, ulm_frame_motion, f).shift_m[axis]);
        }
        for (int end = 0; end < 2 && !isnan(span_m[0]); end++, pen = 'L')
            g_string_append_printf(svg, "%c%zu %ld", pen, ulm_share(WIDTH, c, columns),
                                   lround(HEIGHT * (1 - span_m[end] / top_m) / 2));
        pen = isnan(span_m[0]) ? 'M' : 'L';
    }
}

char *ulm_motion_figure(const ulm_result_header *r) {
    const char *const colours[3] = {"#f66", "#6d6", "#6af"};
    const double largest_m = largest_shift_m(r->motion);
    const double top_m = fmax(1.1 * largest_m, 0.1 * r->wavelength_m);
    if (isnan(largest_m))
        return g_strdup("");
    GString *svg = g_string_new("");
    g_string_printf(svg, "<figure><svg viewBox=\"0 0 %d %d\" fill=\"none\">", WIDTH, HEIGHT);
    ULM_EACH_AXIS (k) {
        g_string_append_printf(svg, "<path stroke=\"%s\" d=\"", colours[k]);
        add_curve(svg, r->motion, k, top_m);
        g_string_append(svg, "\"/>");
    }
    g_string_append_printf(
        svg,
        "</svg><figcaption>The tissue's shift in x (red), y (green) and z (blue) "
        "over %u frames, from -%.0f to %.0f &micro;m</figcaption></figure>",
        r->motion->len, top_m * 1e6, top_m * 1e6);
    return g_string_free(svg, false);
}

char *ulm_screen_figure(const ulm_result_header *r) {
    const ulm_screen_summary s = ulm_screen_summarize(r->screen);
    const double top_s = 2.5 * s.rms_delay_s + 1e-15;
    if (s.rms_delay_s == 0 && s.weighted == 0)
        return g_strdup("");
    const ulm_element *elements = r->acquisition->elements;
    double half_m = 1e-6;
    for (size_t i = 0; i < 2 * r->screen->count; i++)
        half_m = fmax(half_m,
                      fabs(elements[i / 2].position_m[i % 2]) + elements[i / 2].size_m[i % 2] / 2);
    const long half_um = lround(half_m * 1e6);
    GString *svg = g_string_new("");
    g_string_printf(svg,
                    "<figure><svg width=\"%d\" viewBox=\"-%ld -%ld %ld %ld\" fill-opacity=\"%s\">",
                    PROBE_PIXELS, half_um, half_um, 2 * half_um, 2 * half_um,
                    ulm_is_row_column(r->acquisition) ? ".5" : "1");
    for (size_t e = 0; e < r->screen->count; e++) {
        const ulm_screen_entry entry = r->screen->elements[e];
        const double late = CLAMP(entry.delay_s / top_s, -1, 1), bright = 255 * entry.weight;
        long low_um[2], size_um[2];
        for (int k = 0; k < 2; k++) {
            size_um[k] = lround(fmax(elements[e].size_m[k], half_m / 100) * 1e6);
            low_um[k] = lround(elements[e].position_m[k] * 1e6) - size_um[k] / 2;
        }
        g_string_append_printf(
            svg, "<path d=\"M%ld %ldh%ldv%ldh-%ldz\" fill=\"#%02lx%02lx%02lx\"/>", low_um[0],
            low_um[1], size_um[0], size_um[1], size_um[0], lround(bright * (1 + fmin(late, 0))),
            lround(bright * (1 - fabs(late))), lround(bright * (1 - fmax(late, 0))));
    }
    g_string_append_printf(
        svg,
        "</svg><figcaption>The probe, x across and y down: from %.0f ns early "
        "(blue) to as late (red); muted channels are black</figcaption></figure>",
        top_s * 1e9);
    return g_string_free(svg, false);
}
