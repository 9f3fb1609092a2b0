/* The data of the 3D view, as JSON. It holds no text of the user's. */
#include "report/lines.h"
#include "report/page.h"

enum { MOST_TRACK_VERTICES = 250000, MOST_VESSEL_VERTICES = 100000 };

/* `scales` are the values'; those without colours are not offered. `lines` counts those left out
 * too. */
static json_t *layer(const ulm_page *page, const GArray *vertices, size_t most, size_t lines,
                     const ulm_colour_scale scales[ULM_LINE_VALUES]) {
    json_t *described = json_array();
    for (const ulm_colour_scale *s = scales; s < scales + ULM_LINE_VALUES; s++) {
        json_t *stops = json_array();
        for (int i = 0; s->colours && i < ULM_COLOUR_STOPS; i++)
            json_array_append_new(stops, json_integer(s->colours->stops[i]));
        json_array_append_new(described, json_pack("{ss?so?so?so}", "label", s->label, "low",
                                                   json_real(s->low), "high", json_real(s->high),
                                                   "stops", stops));
    }
    g_autofree char *packed = ulm_pack_lines(vertices, &page->projections->grid, most, scales);
    return json_pack("{sIssso}", "lines", (json_int_t)lines, "vertices", packed, "scales",
                     described);
}

/* An even sample would break the network up. */
static void keep_widest(GArray *vertices) {
    ulm_vertex *all = ULM_ITEMS(vertices, ulm_vertex);
    g_autoptr(GArray) widths = ULM_ARRAY(double);
    double width = 0; /* of the line, at its start */
    for (guint i = 0; i < vertices->len; i++) {
        width = all[i].starts ? fmax(all[i].values[ULM_DIAMETER], 0) : width;
        g_array_append_val(widths, width);
    }
    const double least =
        ulm_array_quantile(widths, fmax(1 - (double)MOST_VESSEL_VERTICES / widths->len, 0));
    guint kept = 0;
    for (guint i = 0; i < vertices->len; i++)
        if (g_array_index(widths, double, i) >= least)
            all[kept++] = all[i];
    g_array_set_size(vertices, kept);
}

static json_t *vessel_layer(const ulm_page *page) {
    const GArray *vessels = page->job->vessels;
    g_autoptr(GArray) vertices = ULM_ARRAY(ulm_vertex), line = ULM_ARRAY(ulm_vertex);
    ulm_colour_scale scales[ULM_LINE_VALUES];
    size_t segments = 0;
    for (int value = 0; value < ULM_VESSEL_VALUES; value++)
        scales[value] = ulm_vessel_scale(vessels, value);
    for (guint i = 0; vessels && i < vessels->len; i++) {
        const ulm_drawn_vessel *v = &g_array_index(vessels, ulm_drawn_vessel, i);
        ulm_vertex point = {{v->position_m[0], v->position_m[1], v->position_m[2]}};
        for (int value = 0; value < ULM_VESSEL_VALUES; value++)
            point.values[value] = (float)ulm_vessel_value(v, value);
        g_array_append_val(line, point);
        if (i + 1 < vessels->len && v[1].segment == v->segment)
            continue;
        ulm_add_line(vertices, &page->projections->grid, ULM_ITEMS(line, ulm_vertex), line->len);
        g_array_set_size(line, 0);
        segments++;
    }
    keep_widest(vertices);
    return layer(page, vertices, MOST_VESSEL_VERTICES, segments, scales);
}

void ulm_page_viewer(ulm_page *page) {
    const ulm_stored_result *r = page->result;
    const ulm_grid *grid = &page->projections->grid;
    const ulm_colour_scale scales[ULM_LINE_VALUES] = {
        [ULM_SHOWS_SPEED] = ulm_speed_scale(page->projections),
        [ULM_SHOWS_TIME] = {"Time (s)", &ulm_warm_colours, ulm_time_of(r, 0),
                            ulm_time_of(r, (int64_t)r->header.frames - 1)}};
    json_t *box = json_array();
    ULM_EACH_AXIS (k)
        json_array_append_new(box, json_pack("[ff]", 1e3 * ulm_grid_at(grid, k, -0.5),
                                             1e3 * ulm_grid_at(grid, k, grid->size[k] - 0.5)));
    json_auto_t *data = json_pack(
        "{sososo}", "box_mm", box, "tracks",
        layer(page, page->sample->vertices, MOST_TRACK_VERTICES, r->header.tracks, scales),
        "vessels", vessel_layer(page));
    g_autofree char *text = json_dumps(data, JSON_COMPACT | JSON_REAL_PRECISION(6));
    g_string_append(page->html, text);
}
