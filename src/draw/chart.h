/* Charts one column of a journal wide. Everything in one is borrowed, and zero is a default:
 *
 *     ulm_chart chart = {"Title", .x = {"Time (s)"}, .y = {"Bubbles", .from_zero = true},
 *                        .series = {{"found", count, times_s, bubbles}}};
 *     ULM_TRY(ulm_chart_save(&chart, "out/bubbles", err));
 */
#pragma once
#include "draw/figure.h"

#include <stdbool.h>

typedef enum { ULM_LINE, ULM_DASHES, ULM_POINTS, ULM_LINE_AND_POINTS, ULM_BARS } ulm_series_style;

/** The first six can be told apart with any colour vision. */
typedef enum {
    ULM_NEXT_COLOUR, /* by the series' place */
    ULM_BLUE,
    ULM_VERMILION,
    ULM_GREEN,
    ULM_PURPLE,
    ULM_ORANGE,
    ULM_SKY,
    ULM_BLACK,
    ULM_GREY
} ulm_colour;

typedef struct {
    const char *name; /* in the legend, unless NULL */
    size_t count;
    const double *x, *y; /* a NaN breaks the line. Bars are centred on evenly spaced x */
    ulm_series_style style;
    ulm_colour colour;
} ulm_series;

typedef struct {
    const char *label;
    bool log, from_zero;
    double low, high; /* if equal, the axis fits the data */
} ulm_chart_axis;

/** A dashed line across the chart. None is drawn without a label, which may be "", or at NaN. */
typedef struct {
    const char *label;
    double at;
    bool on_y; /* `at` is a y, so that the line is level */
} ulm_chart_mark;

enum { ULM_MOST_SERIES = 8, ULM_MOST_MARKS = 4 };

typedef struct {
    const char *title;
    ulm_chart_axis x, y;
    ulm_series series[ULM_MOST_SERIES];
    ulm_chart_mark marks[ULM_MOST_MARKS];
} ulm_chart;

/** Borrows the chart. */
ulm_figure ulm_chart_figure(const ulm_chart *chart);

/** Writes `stem`.svg and `stem`.png. */
ulm_status ulm_chart_save(const ulm_chart *chart, const char *stem, ulm_error *err);
