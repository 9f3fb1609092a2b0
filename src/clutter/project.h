#pragma once
#include "base/geometry.h"
#include "kernels/setups.h"

/* For noise, the mean power is 1.78 times the geometric mean; a passing bubble makes it more. */
static inline ulm_refit_setup ulm_refit_setup_for(size_t frames) {
    return (ulm_refit_setup){.least_log2 = (float)log2(1.75 * (1 + 3 / sqrt((double)frames))),
                             .outlier_power = 8,
                             .over_relaxation = 1.3F,
                             .steps = 3};
}

/** Removes `count` orthonormal temporal vectors from every voxel of a block. The first `n_robust`
 *  are fitted as if the frames in which a bubble passes were not there. */
void ulm_project_out(const float complex *vectors, size_t count, size_t n_robust,
                     const ulm_volumes *block);
