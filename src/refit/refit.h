/* Uses time. Spots are linked into provisional paths, and each path is fitted to the volumes as a
 * whole, with the others subtracted. That finds a bubble where it is weak or merged with another.
 */
#pragma once
#include "clutter/clutter.h"
#include "localize/localize.h"

/** Uses up this rank's spots, and appends its share of the ensemble's points. Whitens the field in
 *  place. Collective on its team. */
void ulm_refit(ulm_finder *finder, const ulm_tissue *tissue, double frame_rate_hz, GArray *spots,
               GArray *points);
