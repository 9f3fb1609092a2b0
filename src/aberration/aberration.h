/* Measures the screen on the echoes of bright, lone bubbles. */
#pragma once
#include "aberration/listen.h"
#include "base/screen.h"

typedef enum {
    ULM_ABERRATION_AUTO,
    ULM_ABERRATION_NONE,
    ULM_ABERRATION_BUBBLES
} ulm_aberration_choice;
extern const char *const ulm_aberration_choices[];

/** One round. The channels and the points, which every rank holds, must have been made with the
 *  screen as it is. Sets *changed if they must be made again. Collective on the team. */
ulm_status ulm_improve_screen(const ulm_channels *channels, const GArray *points,
                              ulm_aberration_choice method, ulm_screen *screen, bool *changed,
                              ulm_error *err);
