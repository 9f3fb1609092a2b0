/* The wave crosses the screen on its way out too. That hardly blurs a bubble, but its echo comes
 * late or early, and so it seems out of place: mostly too deep or too shallow. */
#pragma once
#include "base/imaging.h"
#include "base/screen.h"

typedef struct {
    ulm_imaging imaging;
    ulm_cells cells;
    double *shifts_m; /* (axis, cell); NULL with no screen, or with a sheet */
} ulm_transmit_errors;

ulm_transmit_errors ulm_transmit_errors_new(const ulm_acquisition *acquisition, double f_number,
                                            const ulm_screen *screen, const ulm_imaging *imaging);

static inline void ulm_transmit_errors_clear(ulm_transmit_errors *errors) {
    g_clear_pointer(&errors->shifts_m, g_free);
}

/** For an array of ulm_point. */
void ulm_undo_transmit_errors(const ulm_transmit_errors *errors, GArray *points);
