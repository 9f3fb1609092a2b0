/* A thin sheet, parallel to the probe, that delays each ray by where the ray crosses it. Unlike a
 * delay for each element, it differs from region to region of the volume. */
#pragma once
#include "base/acquisition.h"

enum { ULM_SHEET_EDGE = 48 }; /* the most nodes along a side */

/** All doubles, so that it travels and is stored as one array. All zeros is no sheet. */
typedef struct {
    double depth_m, origin_m[2], step_m, size[2];
    double delays_s[ULM_SHEET_EDGE * ULM_SHEET_EDGE]; /* one way: (y, x), with rows of size[0] */
} ulm_delay_sheet;

/** One of no delay, that every ray between the probe and the grid crosses. */
void ulm_sheet_lay_out(const ulm_acquisition *acquisition, const ulm_grid *grid, double depth_m,
                       ulm_delay_sheet *sheet);

static inline size_t ulm_sheet_nodes(const ulm_delay_sheet *sheet) {
    return (size_t)(sheet->size[ULM_X] * sheet->size[ULM_Y]);
}

/** A place among four nodes. */
typedef struct {
    uint32_t first;
    float share[2]; /* of the way to the next, along x and y */
} ulm_crossing;

/** Of the ray that reaches a point along `way`, which may have any length. */
static inline ulm_crossing ulm_sheet_crossing(const ulm_delay_sheet *sheet, const double point_m[3],
                                              const double way[3]) {
    const double back = MAX(point_m[ULM_Z] - sheet->depth_m, 0) / MAX(way[ULM_Z], 1e-9);
    ulm_crossing c = {0};
    for (int k = ULM_Y; k >= ULM_X; k--) {
        const double free = (point_m[k] - back * way[k] - sheet->origin_m[k]) / sheet->step_m;
        const double at = CLAMP(free, 0, sheet->size[k] - 1.001);
        c.first = c.first * (uint32_t)sheet->size[k] + (uint32_t)at;
        c.share[k] = (float)(at - (uint32_t)at);
    }
    return c;
}

/** Interpolates values at the nodes, in rows of `row`. */
static inline double ulm_value_at_crossing(const double *values, size_t row, ulm_crossing c) {
    const double *v = values + c.first;
    const double near = v[0] + c.share[ULM_X] * (v[1] - v[0]);
    return near + c.share[ULM_Y] * (v[row] + c.share[ULM_X] * (v[row + 1] - v[row]) - near);
}

/** The delay of that ray; 0 if there is no sheet. */
static inline double ulm_sheet_delay(const ulm_delay_sheet *sheet, const double point_m[3],
                                     const double way[3]) {
    return sheet->step_m > 0 ? ulm_value_at_crossing(sheet->delays_s, (size_t)sheet->size[ULM_X],
                                                     ulm_sheet_crossing(sheet, point_m, way))
                             : 0;
}

/** The delay of a wave on its way to a point. */
double ulm_sheet_wave_delay(const ulm_delay_sheet *sheet, const ulm_wave *wave,
                            const double point_m[3]);
