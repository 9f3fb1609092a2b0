/* Charts of what the run found on its way: the clutter, the bubbles, the corrections, the time. */
#include "draw/ticks.h"
#include "report/corrections.h"
#include "report/page.h"

enum { MOST_BARS = 40, MOTION_COLUMNS = 400, PROBE_PIXELS = 256 };

static ulm_series series_of(const char *name, const GArray *x, const GArray *y,
                            ulm_series_style style, ulm_colour colour) {
    return (ulm_series){name, x->len, ULM_ITEMS(x, double), ULM_ITEMS(y, double), style, colour};
}

static void add_singular_values(ulm_page *page) {
    const ulm_result_header *h = &page->result->header;
    const ulm_rows *spectra = &page->result->singular_values;
    g_autoptr(GArray) ranks = ULM_ARRAY(double), places = ULM_ARRAY(double);
    g_autoptr(GArray) median = ULM_ARRAY(double), least = ULM_ARRAY(double),
                      most = ULM_ARRAY(double);
    if (spectra->count == 0 || h->ensembles == 0)
        return;
    const size_t length = spectra->count / h->ensembles;
    for (size_t e = 0; e < h->ensembles; e++)
        g_array_append_vals(ranks, &(double){(double)h->per_ensemble[e].clutter_rank},
                            h->per_ensemble[e].used);
    for (size_t k = 0; k < length; k++) {
        g_autoptr(GArray) levels = ULM_ARRAY(double);
        for (const double *own = spectra->values; own < spectra->values + h->ensembles * length;
             own += length) {
            const double level_db = 20 * log10(own[k] / own[0]);
            g_array_append_vals(levels, &level_db, isfinite(level_db) != 0);
        }
        g_array_append_vals(places, &(double){(double)k + 1}, 1);
        g_array_append_vals(median, &(double){ulm_array_quantile(levels, 0.5)}, 1);
        g_array_append_vals(least, &(double){ulm_array_quantile(levels, 0)}, 1);
        g_array_append_vals(most, &(double){ulm_array_quantile(levels, 1)}, 1);
    }
    const double rank = round(ulm_array_quantile(ranks, 0.5));
    g_autofree char *cut = g_strdup_printf("%.0f removed as tissue", rank);
    ulm_chart chart = {"Singular values",
                       {"Singular vector", .log = true},
                       {"Level (dB)"},
                       .marks = {{cut, fmax(rank + 0.5, 1)}}};
    if (ranks->len > 1) {
        chart.series[0] = series_of("range of the ensembles", places, least, ULM_LINE, ULM_GREY);
        chart.series[1] = series_of(NULL, places, most, ULM_LINE, ULM_GREY);
    }
    chart.series[2] =
        series_of(ranks->len > 1 ? "median" : NULL, places, median, ULM_LINE, ULM_BLUE);
    ulm_page_chart(page, "singular-values", &chart,
                   "Tissue lies left of the cut. Bubbles and noise lie right of it.");
}

/* The last bar takes the few that lie beyond it. Bars are no narrower than `unit`. */
static void add_histogram(ulm_page *page, const char *name, ulm_chart chart, const GArray *values,
                          double unit, const char *caption) {
    if (values->len == 0)
        return;
    const double top = ulm_array_quantile(values, 0.995);
    const double wanted = fmin(2 * sqrt(values->len) + 2, MOST_BARS);
    const double width = ulm_round_number(fmax(2.5 * top / wanted, unit));
    const size_t count = (size_t)fmin(top / width, MOST_BARS) + 1;
    double centres[MOST_BARS + 1], shares[MOST_BARS + 1] = {0};
    for (size_t bar = 0; bar < count; bar++)
        centres[bar] = ((double)bar + 0.5) * width - unit / 2;
    for (guint i = 0; i < values->len; i++)
        shares[(size_t)fmin(g_array_index(values, double, i) / width, (double)count - 1)] +=
            100.0 / values->len;
    chart.y.label = "Tracks (%)";
    chart.series[0] = (ulm_series){NULL, count, centres, shares, ULM_BARS};
    chart.marks[0] = (ulm_chart_mark){"median", ulm_array_quantile(values, 0.5)};
    ulm_page_chart(page, name, &chart, caption);
}

void ulm_page_bubbles(ulm_page *page) {
    const ulm_sample *s = page->sample;
    const double gate_mm_s = ulm_result_setting(page->result, "track.max_speed_mm_s");
    const bool gate_is_near = gate_mm_s < 1.5 * ulm_array_quantile(s->speeds_mm_s, 0.995);
    add_singular_values(page);
    if (s->times_s->len > 0)
        ulm_page_chart(
            page, "bubbles",
            &(ulm_chart){"Bubbles over time",
                         {"Time (s)", .from_zero = true},
                         {"Localizations per frame", .from_zero = true},
                         {series_of(NULL, s->times_s, s->bubbles, ULM_LINE, ULM_BLUE)}},
            "An infusion is level and a bolus decays. Gaps are frames that were not used.");
    add_histogram(page, "track-lengths", (ulm_chart){"Track lengths", {"Frames"}}, s->lengths, 1,
                  "Many short tracks mean faint or crowded bubbles.");
    add_histogram(page, "track-speeds",
                  (ulm_chart){"Track speeds",
                              {"Mean speed (mm/s)"},
                              .marks[1] = {gate_is_near ? "gate" : NULL, gate_mm_s}},
                  s->speeds_mm_s, 1e-3, "They should fade out well below track.max_speed_mm_s.");
}

/* Two lines an axis: the least and the most of each column's frames, so that no jolt is lost. */
static void add_motion(ulm_page *page) {
    const ulm_result_header *h = &page->result->header;
    const size_t frames = h->motion->len, columns = MIN(MOTION_COLUMNS, frames);
    double times_s[MOTION_COLUMNS], shifts_um[6][MOTION_COLUMNS];
    ulm_chart chart = {"Motion of the tissue", {"Time (s)", .from_zero = true}, {"Shift (µm)"}};
    for (int line = 0; line < 6; line++) {
        const int axis = line % 3;
        for (size_t c = 0; c < columns; c++) {
            const size_t first = ulm_share(frames, c, columns);
            times_s[c] = ulm_time_of(page->result, (int64_t)first);
            shifts_um[line][c] = NAN;
            for (size_t f = first; f < ulm_share(frames, c + 1, columns); f++)
                shifts_um[line][c] = (line < 3 ? fmin : fmax)(
                    shifts_um[line][c],
                    1e6 * g_array_index(h->motion, ulm_frame_motion, f).shift_m[axis]);
        }
        if (h->map_grid.size[axis] > 1)
            chart.series[line] =
                (ulm_series){(const char *[6]){"x", "y", "z"}[line], columns, times_s,
                             shifts_um[line], .colour = (ulm_colour)(ULM_BLUE + axis)};
    }
    const double largest_m = ulm_motion_summarize(h).largest_shift_m;
    if (largest_m < h->wavelength_m / 10) { /* or noise would look like motion */
        chart.y.high = 1e6 * h->wavelength_m / 10;
        chart.y.low = -chart.y.high;
    }
    if (!isnan(largest_m))
        ulm_page_chart(page, "motion", &chart,
                       "At the centre of the grid, against the study's reference. In a long study, "
                       "two lines bound each axis.");
}

static void add_probe_picture(ulm_page *page, double rms_delay_s) {
    const ulm_result_header *h = &page->result->header;
    const ulm_element *elements = h->acquisition->elements;
    double half_m[2] = {1e-5, 1e-5};
    for (size_t i = 0; i < 2 * h->screen->count; i++)
        half_m[i % 2] = fmax(half_m[i % 2], fabs(elements[i / 2].position_m[i % 2]) +
                                                elements[i / 2].size_m[i % 2] / 2);
    const double least_m = fmax(half_m[0], half_m[1]) / 50, top_ns = fmax(2.5e9 * rms_delay_s, 1);
    g_autofree guint8 *pixels = g_malloc0((size_t)PROBE_PIXELS * PROBE_PIXELS);
    ulm_picture picture = {"Delay of each element",
                           {ULM_X, ULM_Y},
                           {PROBE_PIXELS, PROBE_PIXELS},
                           .scale = {"Delay (ns)", &ulm_blue_red_colours, -top_ns, top_ns},
                           .pixels = pixels};
    for (int k = 0; k < 2; k++) {
        picture.window_m[k][1] = half_m[k] + least_m;
        picture.window_m[k][0] = picture.corner_m[k] = -picture.window_m[k][1];
        picture.step_m[k] = 2 * picture.window_m[k][1] / PROBE_PIXELS;
    }
    for (size_t e = 0; e < h->screen->count; e++) {
        int span[2][2];
        for (int i = 0; i < 4; i++) {
            const int k = i / 2;
            const double edge_m =
                elements[e].position_m[k] + (i % 2 - 0.5) * fmax(elements[e].size_m[k], least_m);
            span[k][i % 2] = (int)fmin(
                fmax(round((edge_m - picture.corner_m[k]) / picture.step_m[k]), 0), PROBE_PIXELS);
        }
        const ulm_screen_entry entry = h->screen->elements[e];
        for (int y = span[1][0]; y < span[1][1]; y++)
            for (int x = span[0][0]; x < span[0][1]; x++)
                pixels[y * PROBE_PIXELS + x] =
                    ulm_picture_pixel(&picture, entry.weight > 0 ? 1e9 * entry.delay_s : NAN, 1);
    }
    ulm_page_picture(page, "aberration", &picture,
                     "Red is late and blue is early. Muted channels are black.");
}

static void add_delay_chart(ulm_page *page) {
    const ulm_screen *screen = page->result->header.screen;
    g_autoptr(GArray) numbers = ULM_ARRAY(double), delays_ns = ULM_ARRAY(double),
                      muted = ULM_ARRAY(double);
    for (size_t e = 0; e < screen->count; e++) {
        const bool heard = screen->elements[e].weight > 0;
        g_array_append_vals(numbers, &(double){(double)e}, 1);
        g_array_append_vals(delays_ns, &(double){heard ? 1e9 * screen->elements[e].delay_s : NAN},
                            1);
        g_array_append_vals(muted, &(double){heard ? NAN : 0}, 1);
    }
    ulm_page_chart(page, "aberration",
                   &(ulm_chart){"Delay of each element",
                                {"Element"},
                                {"Delay (ns)"},
                                {series_of(NULL, numbers, delays_ns, ULM_LINE, ULM_BLUE),
                                 series_of(NULL, numbers, muted, ULM_POINTS, ULM_VERMILION)}},
                   "One way, in the order of the channels. Orange dots are muted ones.");
}

/* Only a matrix's elements tile a picture. */
static void add_screen(ulm_page *page) {
    const ulm_result_header *h = &page->result->header;
    const ulm_screen_summary s = ulm_screen_summarize(h->screen);
    double span_m[2] = {0};
    if (s.rms_delay_s == 0 && s.weighted == 0)
        return;
    if (h->acquisition->n_elements == h->screen->count && !ulm_is_row_column(h->acquisition))
        ulm_probe_span(h->acquisition, ULM_Y, span_m);
    if (span_m[1] > span_m[0])
        add_probe_picture(page, s.rms_delay_s);
    else
        add_delay_chart(page);
}

void ulm_page_corrections(ulm_page *page) {
    const ulm_result_header *h = &page->result->header;
    g_autofree char *motion = ulm_motion_words(h), *screen = ulm_screen_words(h);
    ulm_page_add(page, "<p><b>Motion:</b> %s.</p><p><b>Aberration:</b> %s.</p><div class=charts>",
                 motion, screen);
    add_motion(page);
    add_screen(page);
    g_string_append(page->html, "</div>");
}

void ulm_page_stages(ulm_page *page) {
    const ulm_result_header *h = &page->result->header;
    const ulm_rank_record *records = ULM_ITEMS(h->records, ulm_rank_record);
    double longest_s = 1e-9;
    if (h->records->len == 0)
        return;
    for (ulm_stage stage = 0; stage < ULM_STAGES; stage++)
        longest_s = fmax(longest_s, ulm_mean_seconds(h, stage));
    ulm_page_add(page, "<p>The mean over %u rank%s:", h->records->len,
                 h->records->len > 1 ? "s" : "");
    for (ulm_activity a = 0; a < ULM_ACTIVITIES; a++)
        ulm_page_add(page, " <span class=key><i class=activity%u></i>%s</span>", a,
                     ulm_activity_names[a]);
    g_string_append(page->html, "</p><table class=stages>");
    for (ulm_stage stage = 0; stage < ULM_STAGES; stage++) {
        ulm_page_add(page, "<tr><th>%s<td>%.2f s<td>", ulm_stage_names[stage],
                     ulm_mean_seconds(h, stage));
        for (ulm_activity a = 0; a < ULM_ACTIVITIES; a++) {
            double seconds = 0;
            for (guint rank = 0; rank < h->records->len; rank++)
                seconds += records[rank].timer.seconds[stage][a] / h->records->len;
            ulm_page_add(page, "<i class=activity%u style='width:calc(%.0f%%/10)'></i>", a,
                         floor(1000 * seconds / longest_s));
        }
    }
    g_string_append(page->html, "</table>");
}
