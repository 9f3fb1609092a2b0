/* The last fraction of a wavelength. Through the same window, two results must show the same mean
 * of their tracks, and the same direction. */
#pragma once
#include "stitch/sketch.h"

/** For the twist of the moving result, in the common coordinates; `poses` lead there from the still
 *  and the moving one. The weights are inverse variances. */
ulm_twist_equations ulm_fine_equations(const ulm_sketch *still, const ulm_sketch *moving,
                                       const ulm_affine poses[2]);
