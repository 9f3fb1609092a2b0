/* Fits a few neighbouring bubbles together.
 *
 * The volume y is a matched filter's output, so the likelihood needs only its values at the
 * bubbles. With amplitudes c, positions p and the PSF h, the cost in units of the noise is
 *
 *     -2 Re sum_i conj(c_i) y(p_i) + sum_ij conj(c_i) c_j h(p_i - p_j)
 */
#pragma once
#include "localize/localizer.h"

enum { ULM_LARGEST_GROUP = 6 };

typedef struct {
    ulm_spot spot;
    const ulm_psf_place *psf;
} ulm_echo;

typedef struct {
    int count;
    ulm_echo echoes[ULM_LARGEST_GROUP];
} ulm_group;

/** Moves `group` to the least cost, which is returned, and sets its errors. Here y is the frame's
 *  volume plus the echoes in `subtracted`, which were taken out of it before. */
double ulm_group_fit(const ulm_frame *frame, const ulm_group *subtracted, ulm_group *group);
