/* In this folder lengths are in wavelengths, unless a name says otherwise. */
#pragma once
#include "base/geometry.h"

/** Between a centre line's points, and between those at which tracks are sampled for it. */
#define ULM_VESSEL_STEP 0.25

/** A unit vector at right angles to a unit tangent. If that lies in a plane of the grid, so does
 * this. */
static inline void ulm_side_of(const double tangent[3], double side[3]) {
    int least = ULM_Y;
    ULM_EACH_AXIS (k)
        least = fabs(tangent[k]) < fabs(tangent[least]) ? k : least;
    ulm_cross(tangent, (double[]){least == 0, least == 1, least == 2}, side);
    ulm_normalize(side);
}
