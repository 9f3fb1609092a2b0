#include "draw/figure.h"

#include "base/files.h"

#include <cairo-svg.h>
#include <math.h>
#include <png.h>
#include <stdbool.h>

static void paint_on(cairo_surface_t *surface, const ulm_figure *figure) {
    cairo_t *pen = cairo_create(surface);
    cairo_font_options_t *font = cairo_font_options_create();
    /* Unhinted, so that text is as wide at any scale. */
    cairo_font_options_set_hint_metrics(font, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(font, CAIRO_HINT_STYLE_NONE);
    cairo_font_options_set_antialias(font, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(pen, font);
    cairo_font_options_destroy(font);
    cairo_select_font_face(pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    cairo_set_font_size(pen, ULM_FONT_SIZE);
    cairo_set_line_join(pen, CAIRO_LINE_JOIN_ROUND);
    ulm_pen_colour(pen, 0xffffff);
    cairo_paint(pen);
    figure->paint(pen, figure->subject);
    cairo_destroy(pen);
}

static cairo_status_t append(void *text, const unsigned char *bytes, unsigned count) {
    g_string_append_len(text, (const char *)bytes, count);
    return CAIRO_STATUS_SUCCESS;
}

char *ulm_figure_svg(const ulm_figure *figure) {
    GString *svg = g_string_new("");
    cairo_surface_t *surface =
        cairo_svg_surface_create_for_stream(append, svg, figure->width, figure->height);
    cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PT);
    paint_on(surface, figure);
    cairo_surface_destroy(surface);
    return g_string_free(svg, FALSE);
}

/* Through libpng, as Cairo's own writer takes three times as long. */
ulm_status ulm_figure_save_png(const ulm_figure *figure, const char *path, ulm_error *err) {
    const double scale = 300 / 72.0;
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)lround(figure->width * scale),
                       .height = (png_uint_32)lround(figure->height * scale),
                       .format = PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    const size_t count = (size_t)image.width * image.height;
    g_autofree guint32 *pixels = g_new0(guint32, count);
    g_autofree guint8 *rgb = g_new(guint8, 3 * count);
    cairo_surface_t *surface =
        cairo_image_surface_create_for_data((guint8 *)pixels, CAIRO_FORMAT_RGB24, (int)image.width,
                                            (int)image.height, 4 * (int)image.width);
    cairo_surface_set_device_scale(surface, scale, scale);
    paint_on(surface, figure);
    cairo_surface_destroy(surface);
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < 3; c++)
            rgb[3 * i + c] = (guint8)(pixels[i] >> (16 - 8 * c));
    g_autofree char *draft = ulm_draft_path(path);
    const bool written = png_image_write_to_file(&image, draft, false, rgb, 0, NULL);
    return ulm_publish(draft, path, written ? ULM_OK : ulm_fail(err, "%s: %s", path, image.message),
                       err);
}

void ulm_pen_colour(cairo_t *pen, guint32 rgb) {
    cairo_set_source_rgb(pen, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0);
}

void ulm_pen_line(cairo_t *pen, double x0, double y0, double x1, double y1) {
    cairo_move_to(pen, x0, y0);
    cairo_line_to(pen, x1, y1);
    cairo_stroke(pen);
}

double ulm_pen_text_width(cairo_t *pen, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    cairo_text_extents_t extents;
    cairo_text_extents(pen, valid, &extents);
    return extents.x_advance;
}

void ulm_pen_text(cairo_t *pen, double x, double y, double anchor, const char *text) {
    if (!text)
        return;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    cairo_move_to(pen, x - anchor * ulm_pen_text_width(pen, valid), y + 0.36 * ULM_FONT_SIZE);
    cairo_show_text(pen, valid);
    cairo_new_path(pen);
}
