/* The point spread function, as a table at each of a few places in the volume. A table is
 * Hermitian and 1 at its centre, like the output of any matched filter. */
#pragma once
#include "base/imaging.h"
#include "localize/canvas.h"

/** How far a bubble's side lobes are modelled, which is also the halo that blocks need. */
static inline void ulm_psf_reach(const ulm_imaging *imaging, int reach[3]) {
    ULM_EACH_AXIS (k)
        reach[k] = ulm_is_flat(imaging, k)
                       ? 0
                       : ulm_in_voxels(imaging, k, k == ULM_Z ? 3 : 6, 6, ULM_LARGEST_REACH);
}

/** What is worked out from one table. */
typedef struct {
    const float complex *table;
    ulm_local_shape centre;
    float tail[3][ULM_LARGEST_REACH + 2]; /* the most power at that distance or beyond */
} ulm_psf_place;

typedef struct {
    ulm_cells cells;
    ulm_canvas canvas;     /* of one table; its box runs from -reach to reach */
    float complex *tables; /* (cell, canvas) */
    ulm_psf_place *places;
} ulm_psf;

ulm_psf ulm_psf_new(const ulm_imaging *imaging);
void ulm_psf_clear(ulm_psf *psf);
double ulm_psf_bytes(const ulm_imaging *imaging);

static inline size_t ulm_psf_length(const ulm_psf *psf) {
    return psf->cells.count * psf->canvas.length;
}

void ulm_psf_set_gaussian(ulm_psf *psf, const double width[3]);

/** Updates the places after the tables have changed. */
void ulm_psf_refresh(ulm_psf *psf);

const ulm_psf_place *ulm_psf_at(const ulm_psf *psf, const double at[3]);

/** Adds a bubble's echo to a volume, as far out as its power is over `unnoticed`. */
void ulm_psf_draw(const ulm_psf *psf, const ulm_psf_place *place, const double at[3],
                  float complex amplitude, float unnoticed, const ulm_canvas *canvas,
                  float complex *volume);
