/* Gauss-Newton steps of the screen, with each wavefront's own unknowns eliminated, without which
 * the broadest ripples would hardly converge. Steps from neighbouring elements are noisier, but
 * free of wraps. */
#pragma once
#include "aberration/wavefronts.h"

/** A fit that gains less at first is given up. */
#define ULM_HOPELESS_DB 0.05

/** Fits all but the screen, and returns the power that any screen must improve on. */
double ulm_settle_fit(ulm_fitter *f);

/** From the echoes' phases. Without `with_screen`, only the bulge moves. */
void ulm_step_by_bubbles(ulm_fitter *f, bool with_screen);

/** The same from a right-hand side that ulm_add_misses() has filled, which it overwrites. */
void ulm_step_towards(ulm_fitter *f, double *left, bool with_screen);

/** For the elements: from neighbours' products, summed over the bubbles. */
void ulm_step_by_neighbours(ulm_fitter *f);

/** For a sheet: from those products in each wavefront. */
void ulm_step_by_slopes(ulm_fitter *f);

/** Moves the elements' phases by whole turns, to agree with their nearest neighbours'. */
void ulm_unwrap_phases(ulm_fitter *f);
