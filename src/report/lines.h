/* Tracks or vessels for the 3D view, thinned to what a screen can show. */
#pragma once
#include "base/geometry.h"
#include "draw/picture.h"

enum { ULM_LINE_VALUES = 3 };

typedef struct {
    float position_m[3], values[ULM_LINE_VALUES];
    bool starts; /* a line */
} ulm_vertex;

/** Appends one line, without the points that lie close to the one before. */
void ulm_add_line(GArray *vertices, const ulm_grid *grid, const ulm_vertex *points, size_t count);

/** At most `most` vertices, in Base64, for viewer.js: whole lines are left out, evenly. Released
 *  with g_free(). */
char *ulm_pack_lines(const GArray *vertices, const ulm_grid *grid, size_t most,
                     const ulm_colour_scale scales[ULM_LINE_VALUES]);
