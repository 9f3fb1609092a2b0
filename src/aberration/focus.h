/* The delays that make bubbles' wavefronts spherical again. */
#pragma once
#include "aberration/aperture.h"
#include "aberration/listen.h"
#include "base/screen.h"

typedef struct {
    const GArray *bubbles;    /* of ulm_point, in the order of time */
    const ulm_heard *heard;   /* (bubble, element) */
    const ulm_screen *screen; /* that was undone */
} ulm_wavefronts;

typedef struct {
    double gain_db;         /* on bubbles that the delays were not fitted to */
    double sound_speed_m_s; /* the delays leave a wrong one alone */
    double weights_gain_db; /* of the echoes over the noise */
} ulm_focus;

/** Delays to add to the screen's, and factors for its weights. Fills the aperture's entries of
 * `changes`, which has one for each element of the probe. */
ulm_focus ulm_fit_elements(const ulm_aperture *aperture, const ulm_wavefronts *from,
                           ulm_screen_entry *changes);

/** Delays to replace the screen's, from all the probe's apertures. Fills a sheet that is laid out.
 */
ulm_focus ulm_fit_sheet(const ulm_aperture *apertures, const ulm_wavefronts *from,
                        ulm_delay_sheet *sheet);
