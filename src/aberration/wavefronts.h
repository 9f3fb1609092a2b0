/* The delays that make bubbles' wavefronts spherical again. */
#pragma once
#include "aberration/aperture.h"
#include "aberration/listen.h"

typedef struct {
    double gain_db;         /* on bubbles that the delays were not fitted to */
    double sound_speed_m_s; /* the delays leave a wrong one alone */
} ulm_focus;

/** Fills the aperture's entries of `delays_s`, which has one for each element of the probe. The
 *  bubbles are in the order of their frames. */
ulm_focus ulm_fit_wavefronts(const ulm_aperture *aperture, const GArray *bubbles,
                             const ulm_heard *heard, double *delays_s);
