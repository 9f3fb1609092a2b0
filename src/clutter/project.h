#pragma once
#include "base/geometry.h"

/** Removes `count` orthonormal temporal vectors from every voxel of a block. The first `n_robust`
 *  are fitted as if the frames in which a bubble passes were not there. */
void ulm_project_out(const float complex *vectors, size_t count, size_t n_robust,
                     const ulm_volumes *block);
