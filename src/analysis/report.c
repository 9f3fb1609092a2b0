#include "analysis/report.h"

#include "analysis/corrections.h"
#include "base/numeric.h"

#include <png.h>

static const char page_template[] = {
#include "report.html.inc"
    0};

enum { STOPS = 5 };

typedef struct {
    bool shows_speed;
    const char *unit;
    double to_unit;
    unsigned char stops[STOPS][3];
} palette;

static const palette density_palette = {
    false, "tracks", 1, {{0, 0, 0}, {120, 20, 40}, {220, 70, 20}, {255, 190, 40}, {255, 255, 230}}};
static const palette speed_palette = {
    true,
    "mm/s",
    1e3,
    {{50, 70, 230}, {20, 190, 230}, {90, 230, 90}, {250, 210, 40}, {240, 50, 30}}};

static double value_of(const ulm_pixel *pixel, bool speed) {
    return speed ? pixel->speed_sum_m_s / fmax(pixel->crossings, 1) : pixel->crossings;
}

/* A few outliers must not darken the rest. */
static double full_scale(const ulm_projections *p, bool speed) {
    g_autoptr(GArray) values = ULM_ARRAY(double);
    for (const ulm_projection *view = p->views; view < p->views + 3; view++)
        for (size_t i = 0; i < ulm_pixel_count(view); i++)
            if (view->pixels[i].crossings > 0)
                g_array_append_vals(values, &(double){value_of(&view->pixels[i], speed)}, 1);
    return fmax(ulm_quantile(ULM_ITEMS(values, double), values->len, 0.99), speed ? 1e-3 : 1);
}

static char *picture(const ulm_projection *view, const palette *colours, const double tops[2]) {
    g_autofree unsigned char *rgb = g_malloc(3 * ulm_pixel_count(view));
    for (size_t i = 0; i < ulm_pixel_count(view); i++) {
        const double density = sqrt(fmin(view->pixels[i].crossings / tops[0], 1));
        const double speed = fmin(value_of(&view->pixels[i], true) / tops[1], 1);
        const double level = (colours->shows_speed ? speed : density) * (STOPS - 1);
        const double brightness = colours->shows_speed ? sqrt(density) : 1;
        const int stop = MIN((int)level, STOPS - 2);
        for (size_t c = 0; c < 3; c++)
            rgb[3 * i + c] =
                (unsigned char)(brightness * ((stop + 1 - level) * colours->stops[stop][c] +
                                              (level - stop) * colours->stops[stop + 1][c]));
    }
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)view->size[0],
                       .height = (png_uint_32)view->size[1],
                       .format = PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    g_autofree unsigned char *png = g_malloc(bytes);
    const bool written = png_image_write_to_memory(&image, png, &bytes, false, rgb, 0, NULL);
    return g_base64_encode(png, written ? bytes : 0);
}

static void add_figure(GString *html, const ulm_projections *p, const ulm_projection *view,
                       const palette *colours, const double tops[2]) {
    g_autofree char *png = picture(view, colours, tops);
    double from_mm[2], to_mm[2];
    for (int i = 0; i < 2; i++) {
        from_mm[i] = p->grid.origin_m[view->axes[i]] * 1e3;
        to_mm[i] = ulm_grid_at(&p->grid, view->axes[i], p->grid.size[view->axes[i]] - 1) * 1e3;
    }
    const double width_mm =
        view->size[0] * p->voxels_per_pixel * p->grid.step_m[view->axes[0]] * 1e3;
    const double bar_mm = pow(10, floor(log10(width_mm / 2)));
    g_string_append_printf(
        html,
        "<figure><div class=\"picture\"><img alt=\"projection\" src=\"data:image/png;base64,%s\">"
        "<div class=\"scale\" style=\"width:%ld.%ld%%\">%g mm</div></div><figcaption>%c from %.1f "
        "to "
        "%.1f mm across, %c from %.1f to %.1f mm down</figcaption></figure>\n",
        png, lround(1e3 * bar_mm / width_mm) / 10, lround(1e3 * bar_mm / width_mm) % 10, bar_mm,
        'x' + view->axes[0], from_mm[0], to_mm[0], 'x' + view->axes[1], from_mm[1], to_mm[1]);
}

static char *figures(const ulm_projections *p, const palette *colours) {
    const double tops[2] = {full_scale(p, false), full_scale(p, true)};
    GString *html = g_string_new("<div class=\"views\">\n");
    for (const ulm_projection *view = p->views; view < p->views + 3; view++)
        if (view->size[0] > 1 && view->size[1] > 1)
            add_figure(html, p, view, colours, tops);
    g_string_append(
        html, "</div>\n<div class=\"colours\">0<span style=\"background:linear-gradient(to right");
    for (int i = 0; i < STOPS; i++)
        g_string_append_printf(html, ",#%02x%02x%02x", colours->stops[i][0], colours->stops[i][1],
                               colours->stops[i][2]);
    g_string_append_printf(html, ")\"></span>%.0f %s</div>",
                           tops[colours->shows_speed] * colours->to_unit, colours->unit);
    return g_string_free(html, false);
}

static char *counts(const ulm_result_header *r) {
    double removed = 0, used = 0;
    for (const ulm_ensemble_record *e = r->per_ensemble; e < r->per_ensemble + r->ensembles; e++) {
        removed += e->used ? (double)e->clutter_rank : 0;
        used += e->used;
    }
    const struct {
        const char *name;
        double value;
        int decimals;
    } rows[] = {
        {"Frames", (double)r->frames, 0},
        {"Ensembles", (double)r->ensembles, 0},
        {"Ensembles used", used, 0},
        {"Mean clutter rank", removed / used, 1},
        {"Localizations", (double)r->points, 0},
        {"Localizations per frame",
         (double)r->points / (double)r->frames * (double)r->ensembles / used, 1},
        {"Tracks", (double)r->tracks, 0},
        {"Mean track length, frames", (double)r->track_rows / fmax((double)r->tracks, 1), 1},
        {"Map step, &micro;m", r->map_grid.step_m[0] * 1e6, 1},
        {"Ranks", r->ranks, 0},
    };
    GString *html = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_string_append_printf(html, "<tr><th>%s</th><td>%.*f</td></tr>\n", rows[i].name,
                               rows[i].decimals, rows[i].value);
    return g_string_free(html, false);
}

static char *stages(const ulm_result_header *result) {
    double total_s = 1e-9;
    for (ulm_stage s = 0; s < ULM_STAGES; s++)
        total_s += ulm_mean_seconds(result, s);
    GString *html = g_string_new("");
    for (ulm_stage s = 0; s < ULM_STAGES; s++)
        g_string_append_printf(html,
                               "<tr><th>%s</th><td>%.2f s</td><td><meter max=\"100\" "
                               "value=\"%.0f\"></meter></td></tr>\n",
                               ulm_stage_names[s], ulm_mean_seconds(result, s),
                               100 * ulm_mean_seconds(result, s) / total_s);
    return g_string_free(html, false);
}

static char *as_text(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_markup_escape_text(valid, -1);
}

static gboolean fill_slot(const GMatchInfo *match, GString *page, void *slots) {
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_string_append(page, g_hash_table_lookup(slots, name));
    return false;
}

char *ulm_report_page(const ulm_result_header *result, const ulm_projections *projections) {
    g_autoptr(GHashTable) slots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_hash_table_insert(slots, "counts", counts(result));
    g_hash_table_insert(slots, "density", figures(projections, &density_palette));
    g_hash_table_insert(slots, "speed", figures(projections, &speed_palette));
    g_hash_table_insert(slots, "motion_words", ulm_motion_words(result));
    g_hash_table_insert(slots, "motion", ulm_motion_figure(result));
    g_hash_table_insert(slots, "screen_words", ulm_screen_words(result));
    g_hash_table_insert(slots, "screen", ulm_screen_figure(result));
    g_hash_table_insert(slots, "stages", stages(result));
    g_hash_table_insert(slots, "settings", as_text(result->settings));
    g_hash_table_insert(slots, "inputs", as_text(result->inputs));
    /* In one pass, so that a file name that looks like a slot stays as it is. */
    g_autoptr(GRegex) slot = g_regex_new("{{(\\w+)}}", 0, 0, NULL);
    return g_regex_replace_eval(slot, page_template, -1, 0, 0, fill_slot, slots, NULL);
}
