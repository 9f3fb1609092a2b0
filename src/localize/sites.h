/* The sparse tensor, one frame of one block at a time: the voxels near anything above the noise.
 * Every localizer starts from it, so its cost follows the bubbles. */
#pragma once
#include "localize/canvas.h"

enum { ULM_SITE_MARGIN = 4 };

/** Sites that follow one another along x. */
typedef struct {
    uint32_t first,
        count; /* `first` is a canvas index: the coordinates, and the way to neighbours */
} ulm_site_run;

typedef struct {
    ulm_canvas canvas;
    GArray *runs;          /* of ulm_site_run */
    float complex *values; /* run after run, in units of the noise */
    size_t count;
    uint8_t *mask;   /* scratch */
    uint32_t *found; /* scratch */
} ulm_sites;

/** For canvases of this length. */
ulm_sites ulm_sites_new(size_t length);
void ulm_sites_clear(ulm_sites *sites);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_sites, ulm_sites_clear)

/** Keeps the voxels within an interpolator's reach of one whose power is over `threshold`. A
 *  negative threshold keeps all. */
void ulm_sites_select(ulm_sites *sites, const ulm_canvas *canvas, const float complex *volume,
                      float threshold);

/** Keeps the voxels whose mark is 1. */
void ulm_sites_keep(ulm_sites *sites, const ulm_canvas *canvas, const float complex *volume,
                    const uint8_t *marks);

/** Lays the sites out on their canvas, with zeros between. */
void ulm_sites_spread(const ulm_sites *sites, float complex *volume);

typedef struct {
    int voxel[3];
    float power;
} ulm_peak;

/** The sites at which `volume` is over the threshold and over its 26 neighbours, brightest first.
 */
void ulm_sites_peaks(const ulm_sites *sites, const float complex *volume, float threshold,
                     GArray *peaks);
