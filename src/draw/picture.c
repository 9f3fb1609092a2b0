#include "draw/picture.h"

#include "draw/ticks.h"

#include <math.h>
#include <png.h>

const ulm_colour_map
    ulm_heat_colours = {{0x000000, 0x3b0f4f, 0x8c1d5b, 0xd63e3a, 0xf9811c, 0xfcc943, 0xfffde0}},
    ulm_up_down_colours = {{0xffe9a8, 0xff7a2e, 0xb0201c, 0x000000, 0x1c48c0, 0x2ea8ff, 0xc8f4ff}},
    ulm_rainbow_colours = {{0x5555ff, 0x2e9bff, 0x1fdcd0, 0x74f55a, 0xe8e230, 0xff9422, 0xff3326}},
    ulm_warm_colours = {{0x6a3fd0, 0xa03cc0, 0xd4449a, 0xf5646a, 0xff9440, 0xffc838, 0xf8f880}},
    ulm_blue_red_colours = {{0x1f6fff, 0x4f9cff, 0x8fb8e8, 0xb8b8b8, 0xeaa890, 0xff7850, 0xff3020}};

/* A byte a pixel is quick to compress, and bounds the size of the file. */
enum { LEVELS = 63, HUES = 25, SHADES = 10 };
enum { LEFT = 24, RIGHT = 10, TOP = 30, BOTTOM = 38, TALLEST = 270, BAR_WIDTH = 120 };

static double signed_root(double value) {
    return copysign(sqrt(fabs(value)), value);
}

double ulm_colour_share(const ulm_colour_scale *s, double value) {
    const double share = s->root ? (signed_root(value) - signed_root(s->low)) /
                                       (signed_root(s->high) - signed_root(s->low))
                                 : (value - s->low) / (s->high - s->low);
    return fmin(fmax(share, 0), 1);
}

guint8 ulm_picture_pixel(const ulm_picture *p, double value, double brightness) {
    if (isnan(value))
        return 0;
    const double share = ulm_colour_share(&p->scale, value);
    const int shade = (int)fmin(fmax(brightness * SHADES, 0), SHADES - 1);
    return (guint8)(1 + (p->shaded ? lround(share * (HUES - 1)) * SHADES + shade
                                   : lround(share * (LEVELS - 1))));
}

static guint32 colour_at(const ulm_colour_map *map, double share, double brightness) {
    const double level = fmin(share, 1) * (ULM_COLOUR_STOPS - 1);
    const int stop = MIN((int)level, ULM_COLOUR_STOPS - 2);
    guint32 rgb = 0;
    for (int shift = 0; shift < 24; shift += 8)
        rgb |= (guint32)(brightness * ((stop + 1 - level) * (map->stops[stop] >> shift & 255) +
                                       (level - stop) * (map->stops[stop + 1] >> shift & 255)))
               << shift;
    return rgb;
}

/* With the PNG that an SVG will hold in its place: Cairo's own has three bytes a pixel. */
static cairo_surface_t *surface_of(const ulm_picture *p) {
    guint32 palette[256] = {0};
    guint8 entries[256][3] = {{0}};
    for (int i = 0; i < 255; i++) {
        const div_t code = div(i, SHADES);
        palette[i + 1] = p->shaded ? colour_at(p->scale.colours, code.quot / (HUES - 1.0),
                                               (code.rem + 1.0) / SHADES)
                                   : colour_at(p->scale.colours, i / (LEVELS - 1.0), 1);
        for (int c = 0; c < 3; c++)
            entries[i + 1][c] = (guint8)(palette[i + 1] >> (16 - 8 * c));
    }
    cairo_surface_t *surface =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, p->size[0], p->size[1]);
    guint32 *colours = (guint32 *)(void *)cairo_image_surface_get_data(surface);
    for (size_t i = 0; colours && i < (size_t)p->size[0] * (size_t)p->size[1]; i++)
        colours[i] = palette[p->pixels[i]];
    cairo_surface_mark_dirty(surface);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)p->size[0],
                       .height = (png_uint_32)p->size[1],
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .flags = PNG_IMAGE_FLAG_FAST,
                       .colormap_entries = 256};
    png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
    unsigned char *png = g_malloc(bytes);
    if (!png_image_write_to_memory(&image, png, &bytes, false, p->pixels, 0, entries) ||
        cairo_surface_set_mime_data(surface, CAIRO_MIME_TYPE_PNG, png, bytes, g_free, png))
        g_free(png);
    return surface;
}

static double span_m(const ulm_picture *p, int direction) {
    return p->window_m[direction][1] - p->window_m[direction][0];
}

static double points_per_m(const ulm_picture *p) {
    return fmin((ULM_COLUMN_WIDTH - LEFT - RIGHT) / span_m(p, 0), TALLEST / span_m(p, 1));
}

static void draw_image(cairo_t *pen, const ulm_picture *p) {
    const double scale = points_per_m(p);
    cairo_surface_t *surface = surface_of(p);
    cairo_save(pen);
    cairo_rectangle(pen, LEFT, TOP, scale * span_m(p, 0), scale * span_m(p, 1));
    cairo_clip(pen);
    cairo_translate(pen, LEFT + scale * (p->corner_m[0] - p->window_m[0][0]),
                    TOP + scale * (p->corner_m[1] - p->window_m[1][0]));
    cairo_scale(pen, scale * p->step_m[0], scale * p->step_m[1]);
    cairo_set_source_surface(pen, surface, 0, 0);
    cairo_paint(pen);
    cairo_restore(pen);
    cairo_surface_destroy(surface);
}

static void draw_axes(cairo_t *pen, const ulm_picture *p) {
    const double size[2] = {points_per_m(p) * span_m(p, 0), points_per_m(p) * span_m(p, 1)};
    ulm_pen_colour(pen, 0x555555);
    cairo_set_line_width(pen, 0.4);
    cairo_rectangle(pen, LEFT, TOP, size[0], size[1]);
    cairo_stroke(pen);
    ulm_pen_colour(pen, 0xaaaaaa);
    cairo_set_font_size(pen, 0.85 * ULM_FONT_SIZE);
    for (int d = 0; d < 2; d++) {
        const ulm_ticks ticks = ulm_ticks_between(1e3 * p->window_m[d][0], 1e3 * p->window_m[d][1],
                                                  false, 1 + (int)(size[d] / 45));
        for (int i = 0; i < ticks.count; i++) {
            const double along = size[d] * ulm_ticks_share(&ticks, ticks.values[i]);
            const double x = LEFT + (d ? -2 : along), y = TOP + (d ? along : -2);
            ulm_pen_line(pen, x, y, d ? LEFT : x, d ? y : TOP);
            ulm_pen_text(pen, x - 2 * d, y - 5 * !d, d ? 1 : 0.5, ticks.labels[i]);
        }
    }
    g_autofree char *names =
        g_strdup_printf("%c across, %c down (mm)", 'x' + p->axes[0], 'x' + p->axes[1]);
    ulm_pen_text(pen, ULM_COLUMN_WIDTH - RIGHT, 11, 1, names);
}

static void draw_scale_bar(cairo_t *pen, const ulm_picture *p, double y) {
    const double bar_m = ulm_round_number(75 / points_per_m(p));
    g_autofree char *length = bar_m < 0.99e-3 ? g_strdup_printf("%g µm", bar_m * 1e6)
                                              : g_strdup_printf("%g mm", bar_m * 1e3);
    cairo_rectangle(pen, LEFT, y + 1.5, bar_m * points_per_m(p), 2);
    cairo_fill(pen);
    ulm_pen_text(pen, LEFT, y + 12, 0, length);
}

static void draw_colour_bar(cairo_t *pen, const ulm_colour_scale *scale, double y) {
    const double left = ULM_COLUMN_WIDTH - RIGHT - BAR_WIDTH;
    const ulm_ticks ticks = ulm_ticks_between(scale->low, scale->high, false, 5);
    double taken = 0; /* by the labels so far */
    for (int i = 0; i < ticks.count; i++) {
        const double x = left + BAR_WIDTH * ulm_colour_share(scale, ticks.values[i]);
        const double half = ulm_pen_text_width(pen, ticks.labels[i]) / 2;
        if (x - half < taken + 2 || x + half > ULM_COLUMN_WIDTH)
            continue;
        ulm_pen_line(pen, x, y + 5, x, y + 7);
        ulm_pen_text(pen, x, y + 12, 0.5, ticks.labels[i]);
        taken = x + half;
    }
    ulm_pen_text(pen, left + BAR_WIDTH / 2.0, y + 21, 0.5, scale->label);
    cairo_pattern_t *gradient = cairo_pattern_create_linear(left, 0, left + BAR_WIDTH, 0);
    for (int i = 0; i < ULM_COLOUR_STOPS; i++) {
        double rgba[4];
        ulm_pen_colour(pen, scale->colours->stops[i]);
        cairo_pattern_get_rgba(cairo_get_source(pen), rgba, rgba + 1, rgba + 2, rgba + 3);
        cairo_pattern_add_color_stop_rgb(gradient, i / (ULM_COLOUR_STOPS - 1.0), rgba[0], rgba[1],
                                         rgba[2]);
    }
    cairo_set_source(pen, gradient);
    cairo_rectangle(pen, left, y, BAR_WIDTH, 5);
    cairo_fill(pen);
    cairo_pattern_destroy(gradient);
}

static void paint(cairo_t *pen, const void *subject) {
    const ulm_picture *p = subject;
    const double bars_y = TOP + points_per_m(p) * span_m(p, 1) + 9;
    ulm_pen_colour(pen, 0);
    cairo_paint(pen);
    draw_image(pen, p);
    ulm_pen_colour(pen, 0xffffff);
    cairo_set_font_size(pen, 1.2 * ULM_FONT_SIZE);
    ulm_pen_text(pen, LEFT, 11, 0, p->title);
    draw_axes(pen, p);
    ulm_pen_colour(pen, 0xffffff);
    draw_scale_bar(pen, p, bars_y);
    draw_colour_bar(pen, &p->scale, bars_y);
}

ulm_figure ulm_picture_figure(const ulm_picture *p) {
    return (ulm_figure){ULM_COLUMN_WIDTH, ceil(TOP + points_per_m(p) * span_m(p, 1) + BOTTOM),
                        paint, p};
}
