#include "report/lines.h"

#include "base/points.h"

enum { STEPS_ACROSS = 300, UNKNOWN = 255 };

static double side_m(const ulm_grid *grid, int axis) {
    return grid->size[axis] * grid->step_m[axis];
}

void ulm_add_line(GArray *vertices, const ulm_grid *grid, const ulm_vertex *points, size_t count) {
    const double least_m =
        fmax(fmax(side_m(grid, ULM_X), side_m(grid, ULM_Y)), side_m(grid, ULM_Z)) / STEPS_ACROSS;
    ulm_vertex kept = {0};
    for (size_t i = 0; i < count; i++) {
        double square_m2 = 0;
        ULM_EACH_AXIS (k)
            square_m2 += ulm_square(points[i].position_m[k] - kept.position_m[k]);
        if (i > 0 && i + 1 < count && square_m2 < ulm_square(least_m))
            continue;
        kept = points[i];
        kept.starts = i == 0;
        g_array_append_val(vertices, kept);
    }
}

/* Ten bytes: x, y and z as little-endian shares of the map, the values, and `starts`. */
static void pack(GByteArray *bytes, const ulm_vertex *v, const ulm_grid *grid,
                 const ulm_colour_scale scales[ULM_LINE_VALUES]) {
    guint16 place[3];
    guint8 rest[ULM_LINE_VALUES + 1] = {[ULM_LINE_VALUES] = v->starts};
    ULM_EACH_AXIS (k) {
        const double share = (v->position_m[k] - ulm_grid_at(grid, k, -0.5)) / side_m(grid, k);
        place[k] = GUINT16_TO_LE((guint16)lround(G_MAXUINT16 * fmin(fmax(share, 0), 1)));
    }
    for (int i = 0; i < ULM_LINE_VALUES; i++) {
        const double share = ulm_colour_share(&scales[i], v->values[i]);
        rest[i] = isnan(v->values[i]) ? UNKNOWN : (guint8)lround((UNKNOWN - 1) * share);
    }
    g_byte_array_append(bytes, (const guint8 *)place, sizeof place);
    g_byte_array_append(bytes, rest, sizeof rest);
}

char *ulm_pack_lines(const GArray *vertices, const ulm_grid *grid, size_t most,
                     const ulm_colour_scale scales[ULM_LINE_VALUES]) {
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    const ulm_vertex *all = ULM_ITEMS(vertices, ulm_vertex);
    size_t packed = 0;
    bool keeps = true;
    for (size_t i = 0; i < vertices->len && packed < most; i++) {
        if (all[i].starts)
            keeps = packed * vertices->len <= i * most;
        if (keeps)
            pack(bytes, &all[i], grid, scales);
        packed += keeps;
    }
    return g_base64_encode(bytes->data, bytes->len);
}
