/* Maps between frames of coordinates. */
#pragma once
#include "base/geometry.h"

/** The first three rows of a 4 x 4 matrix. */
typedef struct {
    double rows[3][4];
} ulm_affine;

static inline void ulm_affine_apply(const ulm_affine *map, const double from[3], double to[3]) {
    ULM_EACH_AXIS (i)
        to[i] = ulm_dot(map->rows[i], from) + map->rows[i][3];
}

static inline ulm_affine ulm_scaling(double factor) {
    return (ulm_affine){{{factor, 0, 0, 0}, {0, factor, 0, 0}, {0, 0, factor, 0}}};
}

/** From a unit quaternion, its real part first. */
ulm_affine ulm_rotation(const double quaternion[4]);

/** The map that applies `first`, then `second`. */
ulm_affine ulm_affine_after(const ulm_affine *second, const ulm_affine *first);

/** False if the map flattens space, or is not finite. */
bool ulm_affine_invert(const ulm_affine *map, ulm_affine *inverse);
