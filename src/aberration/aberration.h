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

/** What the elements heard through one screen, in one ensemble or more. */
typedef struct {
    GArray *bubbles;   /* of ulm_point */
    GArray *heard;     /* of ulm_heard: (bubble, element) */
    GArray *elsewhere; /* the same at arbitrary places, which show the channels' health */
} ulm_echoes;

ulm_echoes ulm_echoes_new(void);
void ulm_echoes_clear(ulm_echoes *echoes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_echoes, ulm_echoes_clear)

enum { ULM_FEWEST_BUBBLES = 30 }; /* for any delays */

/** The brightest of the lone points, which must be in order: of all, or of each place. */
GArray *ulm_choose_bubbles(const ulm_acquisition *acquisition, const GArray *points,
                           bool everywhere);

/** Adds an ensemble's. The channels and the bubbles, which every rank holds, must have been made
 *  with the screen as it is. Collective on the team. */
ulm_status ulm_hear_bubbles(const ulm_channels *channels, const GArray *bubbles,
                            const ulm_screen *screen, ulm_echoes *echoes, ulm_error *err);

/** One round. Returns whether the screen has changed. */
bool ulm_improve_screen(const ulm_beamform_job *job, const ulm_echoes *echoes,
                        ulm_aberration_choice method, ulm_screen *screen);
