/* A drawing, as SVG or PNG. Lengths are in points, with y down. */
#pragma once
#include "base/error.h"

#include <cairo.h>
#include <glib.h>

/** The width of one column of a journal: 89 mm. */
#define ULM_COLUMN_WIDTH 252.0
#define ULM_FONT_SIZE 7.5

typedef struct {
    double width, height;
    void (*paint)(cairo_t *pen, const void *subject);
    const void *subject; /* borrowed */
} ulm_figure;

/** Released with g_free(). Letters are outlines, so it needs no font and holds no text. */
char *ulm_figure_svg(const ulm_figure *figure);

/** At 300 dots an inch. */
ulm_status ulm_figure_save_png(const ulm_figure *figure, const char *path, ulm_error *err);

/* For painters. */

void ulm_pen_colour(cairo_t *pen, guint32 rgb);
void ulm_pen_line(cairo_t *pen, double x0, double y0, double x1, double y1);
double ulm_pen_text_width(cairo_t *pen, const char *text);

/** Centred on `y`. `anchor` is the share of the text that lies left of `x`. NULL draws nothing. */
void ulm_pen_text(cairo_t *pen, double x, double y, double anchor, const char *text);
