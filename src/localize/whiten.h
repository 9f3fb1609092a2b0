/* Prepares a block's frames for localization: carrier removed, pulse matched, noise power 1. */
#pragma once
#include "localize/calibration.h"
#include "localize/noise.h"

typedef struct {
    const ulm_field *field;
    ulm_noise noise;
    int room[3];           /* the largest block with its halo */
    float complex **gains; /* per held block, over its extent */
    float weights[2 * ULM_CANVAS_PAD + 1];
    int blur_reach;
    ulm_canvas canvas; /* of the last frame */
    float complex *unblurred, *volume;
    /* Set before a visit of every frame, it spares ulm_whiten_in_place() a pass of its own. */
    bool keeps_frames;
    bool field_is_white;
} ulm_whitener;

/** Measures the field's noise. Collective on its team. */
ulm_whitener ulm_whitener_new(const ulm_field *field, const ulm_calibration *calibration);
void ulm_whitener_clear(ulm_whitener *whitener);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_whitener, ulm_whitener_clear)

/** Takes up a new blur and blur_noise. */
void ulm_whitener_set_blur(ulm_whitener *whitener, const ulm_optics *optics);

/** The Gaussian's weights at -reach to reach, before scaling for the noise; returns the reach. */
int ulm_blur_weights(double blur, float weights[2 * ULM_CANVAS_PAD + 1]);

/** Leaves one frame of a block in `volume`, laid out by `canvas`. */
void ulm_whiten(ulm_whitener *whitener, size_t block, size_t frame, const ulm_piece *pieces,
                size_t n_pieces);

/** Whitens the field itself, which must be on the host. ulm_whiten() then only copies. Collective.
 */
void ulm_whiten_in_place(ulm_whitener *whitener);
