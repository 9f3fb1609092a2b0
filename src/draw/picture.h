/* An image on black, with axes, a scale bar and a colour bar. */
#pragma once
#include "draw/figure.h"

#include <stdbool.h>

enum { ULM_COLOUR_STOPS = 7 };

/** Colours that are evenly spaced along a scale. */
typedef struct {
    guint32 stops[ULM_COLOUR_STOPS];
} ulm_colour_map;

/** Those with a dark end, or a dark middle; and those that stand out from black all along. */
extern const ulm_colour_map ulm_heat_colours, ulm_up_down_colours;
extern const ulm_colour_map ulm_rainbow_colours, ulm_warm_colours, ulm_blue_red_colours;

typedef struct {
    const char *label;
    const ulm_colour_map *colours;
    double low, high;
    bool root; /* colours follow the square root of the value's size */
} ulm_colour_scale;

/** From 0 to 1. */
double ulm_colour_share(const ulm_colour_scale *scale, double value);

typedef struct {
    const char *title;
    int axes[2]; /* that run across and down: 0 is x */
    int size[2];
    double corner_m[2], step_m[2]; /* the first pixel's outer corner */
    double window_m[2][2];         /* the part to show, across and then down */
    ulm_colour_scale scale;
    bool shaded;    /* brightness shows a second quantity */
    guint8 *pixels; /* from ulm_picture_pixel(); 0 is black */
} ulm_picture;

/** `brightness` is from 0 to 1, and counts only in a shaded picture. NaN is black. */
guint8 ulm_picture_pixel(const ulm_picture *picture, double value, double brightness);

/** Borrows the picture. Its SVG holds every pixel. */
ulm_figure ulm_picture_figure(const ulm_picture *picture);
