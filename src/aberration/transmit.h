/* The wave crosses the screen on its way out too. That hardly blurs a bubble, but its echo comes
 * late or early, and so it seems too deep or too shallow. */
#pragma once
#include "base/acquisition.h"
#include "base/imaging.h"
#include "base/screen.h"

typedef struct {
    ulm_imaging imaging;
    ulm_cells cells;
    double *deeper_m; /* at each cell's centre; NULL where there is no screen */
} ulm_depth_errors;

ulm_depth_errors ulm_depth_errors_new(const ulm_acquisition *acquisition, const ulm_screen *screen,
                                      const ulm_imaging *imaging);

static inline void ulm_depth_errors_clear(ulm_depth_errors *errors) {
    g_clear_pointer(&errors->deeper_m, g_free);
}

/** For an array of ulm_point. */
void ulm_correct_depths(const ulm_depth_errors *errors, GArray *points);
