/* In this folder lengths are in wavelengths, unless a name says otherwise. */
#pragma once
#include "base/geometry.h"

/** Between a centre line's points, and between those at which tracks are sampled for it. */
#define ULM_VESSEL_STEP 0.25

/** Scales it to length 1, unless it has none. */
static inline void ulm_normalize(double a[3]) {
    const double length = ulm_length(a);
    ULM_EACH_AXIS (k)
        a[k] /= length > 0 ? length : 1;
}

static inline void ulm_cross(const double a[3], const double b[3], double out[3]) {
    ULM_EACH_AXIS (k)
        out[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
}

/** A unit vector at right angles to a unit tangent. If that lies in a plane of the grid, so does
 * this. */
static inline void ulm_side_of(const double tangent[3], double side[3]) {
    int least = ULM_Y;
    ULM_EACH_AXIS (k)
        least = fabs(tangent[k]) < fabs(tangent[least]) ? k : least;
    ulm_cross(tangent, (double[]){least == 0, least == 1, least == 2}, side);
    ulm_normalize(side);
}
