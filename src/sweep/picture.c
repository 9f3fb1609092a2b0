/* The picture of a sweep: three views to one scale. */
#include "base/files.h"
#include "draw/figure.h"
#include "sweep/files.h"

enum { VIEWS = 3, OUTLINES = 24, PANEL = 168, BORDER = 8, HEAD = 18, FOOT = 22 };

static const struct {
    const char *title;
    double right[3], down[3];
} views[VIEWS] = {
    {"From above (y right, x down)", {0, 1, 0}, {1, 0, 0}},
    {"From the side (y right, z down)", {0, 1, 0}, {0, 0, 1}},
    {"Oblique", {-0.5, 0.866, 0}, {0.366, 0.211, 0.906}},
};

static const guint32 first_colour = 0x009e73, last_colour = 0xd55e00, path_colour = 0x0072b2;

typedef struct {
    const ulm_sweep_result *result;
    double middle[VIEWS][2], scale; /* in metres, and points a metre */
} layout;

static void project(const ulm_sweep_result *r, int view, size_t frame, int landmark, double to[2]) {
    double at[3], place[3];
    ulm_sweep_landmark(&r->image, landmark, at);
    ulm_affine_apply(&r->poses[frame], at, place);
    to[0] = ulm_dot(place, views[view].right);
    to[1] = ulm_dot(place, views[view].down);
}

static layout lay_out(const ulm_sweep_result *r) {
    layout l = {r, .scale = 1e9};
    for (int i = 0; i < 2 * VIEWS; i++) {
        double low = INFINITY, high = -INFINITY, to[2];
        for (size_t corner = 0; corner < 4 * r->frames; corner++) {
            project(r, i / 2, corner / 4, (int)(corner % 4), to);
            low = fmin(low, to[i % 2]);
            high = fmax(high, to[i % 2]);
        }
        l.middle[i / 2][i % 2] = (low + high) / 2;
        l.scale = fmin(l.scale, (PANEL - 2 * BORDER) / (high - low));
    }
    return l;
}

static void line_to(cairo_t *pen, const layout *l, int view, size_t frame, int landmark) {
    double to[2];
    project(l->result, view, frame, landmark, to);
    cairo_line_to(pen, (view + 0.5) * PANEL + (to[0] - l->middle[view][0]) * l->scale,
                  HEAD + PANEL / 2.0 + (to[1] - l->middle[view][1]) * l->scale);
}

static void outline(cairo_t *pen, const layout *l, int view, size_t frame, guint32 colour) {
    ulm_pen_colour(pen, colour);
    for (int corner = 0; corner <= 4; corner++)
        line_to(pen, l, view, frame, corner % 4);
    cairo_stroke(pen);
}

static void paint_key(cairo_t *pen, const layout *l) {
    const double y = HEAD + PANEL + FOOT / 2.0, bar_mm = pow(10, floor(log10(1e5 / l->scale)));
    g_autofree char *bar = g_strdup_printf("%g mm", bar_mm);
    const char *const names[] = {"First frame", "Last frame", "Centre of the image", bar};
    const guint32 colours[] = {first_colour, last_colour, path_colour, 0};
    double x = BORDER;
    for (int i = 0; i < 4; i++) {
        const double length = i < 3 ? 14 : bar_mm * 1e-3 * l->scale;
        ulm_pen_colour(pen, colours[i]);
        ulm_pen_line(pen, x, y, x + length, y);
        ulm_pen_colour(pen, 0);
        ulm_pen_text(pen, x + length + 4, y, 0, names[i]);
        x += length + 20 + ulm_pen_text_width(pen, names[i]);
    }
}

static void paint(cairo_t *pen, const void *subject) {
    const layout *l = subject;
    const size_t last = l->result->frames - 1;
    for (int view = 0; view < VIEWS; view++) {
        ulm_pen_colour(pen, 0);
        ulm_pen_text(pen, (view + 0.5) * PANEL, HEAD / 2.0 + 2, 0.5, views[view].title);
        cairo_set_line_width(pen, 0.4);
        for (size_t i = 1; i < OUTLINES; i++)
            outline(pen, l, view, ulm_share(last, i, OUTLINES), 0xaaaaaa);
        cairo_set_line_width(pen, 1.2);
        outline(pen, l, view, 0, first_colour);
        outline(pen, l, view, last, last_colour);
        ulm_pen_colour(pen, path_colour);
        for (size_t f = 0; f <= last; f++)
            line_to(pen, l, view, f, ULM_SWEEP_CENTRE);
        cairo_stroke(pen);
    }
    paint_key(pen, l);
}

ulm_status ulm_sweep_draw(const char *stem, const ulm_sweep_result *result, ulm_error *err) {
    const layout l = lay_out(result);
    const ulm_figure figure = {VIEWS * PANEL, HEAD + PANEL + FOOT, paint, &l};
    g_autofree char *png = g_strconcat(stem, ".png", NULL), *svg = g_strconcat(stem, ".svg", NULL);
    g_autofree char *drawing = ulm_figure_svg(&figure);
    ULM_TRY(ulm_write_text(svg, drawing, err));
    return ulm_figure_save_png(&figure, png, err);
}
