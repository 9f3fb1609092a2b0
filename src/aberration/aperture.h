/* Elements that hear a bubble together: a whole matrix, or a row-column probe's parallel lines. */
#pragma once
#include "base/points.h"
#include "base/sheet.h"

typedef struct {
    guint from, to; /* among the aperture's elements */
} ulm_neighbours;

typedef struct {
    const ulm_acquisition *acquisition;
    size_t count, *elements;
    double (*positions_m)[3];
    GArray *links; /* from each element to those near it, in the order of `from` */
    GArray *pairs; /* those to the next element along x, and along y */
} ulm_aperture;

static inline int ulm_apertures(const ulm_acquisition *acquisition) {
    return ulm_is_row_column(acquisition) ? 2 : 1;
}

ulm_aperture ulm_aperture_new(const ulm_acquisition *acquisition, int index);
/** A sheet's nodes, as if they were elements. */
ulm_aperture ulm_aperture_of_sheet(const ulm_delay_sheet *sheet);
void ulm_aperture_clear(ulm_aperture *aperture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_aperture, ulm_aperture_clear)

/** Removes the mean and tilt that the values have where `counted`. */
void ulm_aperture_level(const ulm_aperture *aperture, const bool *counted, double *values);
