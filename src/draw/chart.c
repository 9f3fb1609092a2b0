#include "draw/chart.h"

#include "base/files.h"
#include "draw/ticks.h"

#include <math.h>

enum { HEIGHT = 180, LINE_HEIGHT = 11, INK = 0x222222, KEY_WIDTH = 13 };

typedef struct {
    cairo_t *pen;
    const ulm_chart *chart;
    ulm_ticks x, y;
    double left, right, top, bottom; /* of the plot */
} plot;

static double bar_width(const ulm_series *s) {
    return s->style != ULM_BARS ? 0 : s->count > 1 ? fabs(s->x[1] - s->x[0]) : 1;
}

static bool can_show(const ulm_chart_axis *axis, double value) {
    return isfinite(value) && (!axis->log || value > 0);
}

static void widen(const ulm_chart_axis *axis, double value, double span[2]) {
    if (can_show(axis, value)) {
        span[0] = fmin(span[0], value);
        span[1] = fmax(span[1], value);
    }
}

static bool has_labels_on_top(const ulm_chart *chart) {
    bool any = false;
    for (const ulm_chart_mark *m = chart->marks; m < chart->marks + ULM_MOST_MARKS; m++)
        any |= m->label && !m->on_y;
    return any;
}

static ulm_ticks fit_axis(const ulm_chart *chart, bool is_y) {
    const ulm_chart_axis *axis = is_y ? &chart->y : &chart->x;
    double span[2] = {NAN, NAN}, margin = is_y ? 0.05 : 0;
    bool from_zero = axis->from_zero;
    if (axis->low < axis->high)
        return ulm_ticks_between(axis->low, axis->high, axis->log, 6);
    for (const ulm_series *s = chart->series; s < chart->series + ULM_MOST_SERIES; s++) {
        for (size_t i = 0; i < s->count; i++)
            for (int side = -1; side <= 1; side += 2)
                widen(axis, is_y ? s->y[i] : s->x[i] + side * bar_width(s) / 2, span);
        from_zero |= is_y && s->style == ULM_BARS;
        if (s->style == ULM_POINTS || s->style == ULM_LINE_AND_POINTS)
            margin = fmax(margin, 0.03);
    }
    for (const ulm_chart_mark *m = chart->marks; m < chart->marks + ULM_MOST_MARKS; m++)
        if (m->label && m->on_y == is_y) {
            widen(axis, m->at, span);
            margin = fmax(margin, m->at >= span[1] ? 0.03 : 0);
        }
    const double headroom = is_y && has_labels_on_top(chart) ? 0.12 : margin;
    if (axis->log)
        return ulm_ticks_between(span[0] / pow(span[1] / span[0], margin),
                                 span[1] * pow(span[1] / span[0], headroom), true, 6);
    if (from_zero)
        widen(axis, 0, span);
    const double length = span[1] - span[0];
    return ulm_ticks_between(from_zero && span[0] == 0 ? 0 : span[0] - margin * length,
                             span[1] + headroom * length, false, 6);
}

/* Cairo's coordinates are fixed-point numbers, so far ones are brought nearer. */
static double place(const ulm_ticks *ticks, double value, double from, double to) {
    return from + (to - from) * fmin(fmax(ulm_ticks_share(ticks, value), -100), 100);
}

static double across(const plot *p, double x) {
    return place(&p->x, x, p->left, p->right);
}

static double down(const plot *p, double y) {
    return place(&p->y, y, p->bottom, p->top);
}

static void choose_pen(const plot *p, const ulm_series *s) {
    /* Okabe and Ito's */
    const guint32 colours[] = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7,
                               0xe69f00, 0x56b4e9, INK,      0xaaaaaa};
    ulm_pen_colour(p->pen, colours[s->colour ? (ptrdiff_t)s->colour - 1 : s - p->chart->series]);
    cairo_set_line_width(p->pen, s->count > 300 ? 0.7 : 1.1);
    cairo_set_dash(p->pen, (double[]){3.5, 2}, s->style == ULM_DASHES ? 2 : 0, 0);
}

static void add_dot(cairo_t *pen, double x, double y) {
    cairo_new_sub_path(pen);
    cairo_arc(pen, x, y, 1.8, 0, 2 * G_PI);
}

static bool has_point(const plot *p, const ulm_series *s, size_t i) {
    return i < s->count && can_show(&p->chart->x, s->x[i]) && can_show(&p->chart->y, s->y[i]);
}

static void draw_series(const plot *p, const ulm_series *s) {
    const bool joined = s->style != ULM_POINTS && s->style != ULM_BARS;
    choose_pen(p, s);
    for (size_t i = 0; i < s->count && joined; i++)
        if (has_point(p, s, i))
            (has_point(p, s, i - 1) ? cairo_line_to : cairo_move_to)(p->pen, across(p, s->x[i]),
                                                                     down(p, s->y[i]));
    cairo_stroke(p->pen);
    for (size_t i = 0; i < s->count; i++) {
        if (!has_point(p, s, i))
            continue;
        const double left = across(p, s->x[i] - 0.45 * bar_width(s)), y = down(p, s->y[i]);
        if (s->style == ULM_BARS)
            cairo_rectangle(p->pen, left, y, across(p, s->x[i] + 0.45 * bar_width(s)) - left,
                            down(p, 0) - y);
        else if (s->style >= ULM_POINTS || !(has_point(p, s, i - 1) || has_point(p, s, i + 1)))
            add_dot(p->pen, left, y);
    }
    cairo_fill(p->pen);
}

/* Above the plot, where it hides nothing. Moves the plot's top down. */
static void draw_legend(plot *p) {
    double x = INFINITY;
    for (const ulm_series *s = p->chart->series; s < p->chart->series + ULM_MOST_SERIES; s++) {
        if (!s->name || s->count == 0)
            continue;
        const double width = KEY_WIDTH + 3 + ulm_pen_text_width(p->pen, s->name);
        if (x + width > p->right) {
            x = p->left;
            p->top += LINE_HEIGHT;
        }
        const double y = p->top - LINE_HEIGHT + 2;
        choose_pen(p, s);
        cairo_set_line_width(p->pen, s->style == ULM_BARS ? 5 : 1.1);
        if (s->style != ULM_POINTS)
            ulm_pen_line(p->pen, x, y, x + KEY_WIDTH, y);
        if (s->style == ULM_POINTS || s->style == ULM_LINE_AND_POINTS)
            add_dot(p->pen, x + KEY_WIDTH / 2.0, y);
        cairo_fill(p->pen);
        ulm_pen_colour(p->pen, INK);
        ulm_pen_text(p->pen, x + KEY_WIDTH + 3, y, 0, s->name);
        x += width + 8;
    }
    cairo_set_dash(p->pen, NULL, 0, 0);
}

static void draw_axes(const plot *p) {
    cairo_t *pen = p->pen;
    cairo_set_line_width(pen, 0.5);
    ulm_pen_colour(pen, 0xe6e6e6);
    for (int i = 0; i < p->y.count; i++)
        ulm_pen_line(pen, p->left, down(p, p->y.values[i]), p->right, down(p, p->y.values[i]));
    ulm_pen_colour(pen, INK);
    ulm_pen_line(pen, p->left, p->top, p->left, p->bottom);
    ulm_pen_line(pen, p->left, p->bottom, p->right, p->bottom);
    for (int i = 0; i < p->x.count; i++) {
        const double x = across(p, p->x.values[i]);
        ulm_pen_line(pen, x, p->bottom, x, p->bottom + 3);
        ulm_pen_text(pen, x, p->bottom + 9, 0.5, p->x.labels[i]);
    }
    for (int i = 0; i < p->y.count; i++) {
        const double y = down(p, p->y.values[i]);
        ulm_pen_line(pen, p->left - 3, y, p->left, y);
        ulm_pen_text(pen, p->left - 5, y, 1, p->y.labels[i]);
    }
    ulm_pen_text(pen, (p->left + p->right) / 2, HEIGHT - 8, 0.5, p->chart->x.label);
    cairo_save(pen);
    cairo_rotate(pen, -G_PI / 2);
    ulm_pen_text(pen, -(p->top + p->bottom) / 2, 8, 0.5, p->chart->y.label);
    cairo_restore(pen);
}

static void draw_marks(const plot *p) {
    double label_y = p->top + 5;
    ulm_pen_colour(p->pen, 0x555555);
    cairo_set_line_width(p->pen, 0.6);
    cairo_set_dash(p->pen, (double[]){2, 2}, 2, 0);
    for (const ulm_chart_mark *m = p->chart->marks; m < p->chart->marks + ULM_MOST_MARKS; m++) {
        if (!m->label || !can_show(m->on_y ? &p->chart->y : &p->chart->x, m->at))
            continue;
        if (m->on_y) {
            const double y = down(p, m->at);
            ulm_pen_line(p->pen, p->left, y, p->right, y);
            ulm_pen_text(p->pen, p->right - 2, y + (y < p->top + 11 ? 6 : -6), 1, m->label);
        } else {
            const double x = across(p, m->at);
            const bool fits = x + 4 + ulm_pen_text_width(p->pen, m->label) < p->right;
            ulm_pen_line(p->pen, x, p->top, x, p->bottom);
            ulm_pen_text(p->pen, x + (fits ? 3 : -3), label_y, !fits, m->label);
            label_y += LINE_HEIGHT;
        }
    }
}

static void paint(cairo_t *pen, const void *subject) {
    const ulm_chart *chart = subject;
    plot p = {pen,
              chart,
              fit_axis(chart, false),
              fit_axis(chart, true),
              .left = 34,
              .right = ULM_COLUMN_WIDTH - 12,
              .top = chart->title ? 22 : 9,
              .bottom = HEIGHT - 29};
    for (int i = 0; i < p.y.count; i++)
        p.left = fmax(p.left, 21 + ulm_pen_text_width(pen, p.y.labels[i]));
    if (chart->title) {
        const double room = (p.right - p.left) / ulm_pen_text_width(pen, chart->title);
        ulm_pen_colour(pen, INK);
        cairo_set_font_size(pen, ULM_FONT_SIZE * fmin(1.2, room));
        ulm_pen_text(pen, p.left, 10, 0, chart->title);
        cairo_set_font_size(pen, ULM_FONT_SIZE);
    }
    draw_legend(&p);
    draw_axes(&p);
    cairo_rectangle(pen, p.left, p.top - 2, p.right - p.left + 2, p.bottom - p.top + 2);
    cairo_clip(pen);
    for (const ulm_series *s = chart->series; s < chart->series + ULM_MOST_SERIES; s++)
        draw_series(&p, s);
    draw_marks(&p);
}

ulm_figure ulm_chart_figure(const ulm_chart *chart) {
    return (ulm_figure){ULM_COLUMN_WIDTH, HEIGHT, paint, chart};
}

ulm_status ulm_chart_save(const ulm_chart *chart, const char *stem, ulm_error *err) {
    const ulm_figure figure = ulm_chart_figure(chart);
    g_autofree char *svg = ulm_figure_svg(&figure);
    g_autofree char *svg_path = g_strconcat(stem, ".svg", NULL),
                    *png_path = g_strconcat(stem, ".png", NULL);
    ULM_TRY(ulm_write_text(svg_path, svg, err));
    return ulm_figure_save_png(&figure, png_path, err);
}
