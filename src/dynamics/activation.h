/* Functional ULM: the segments whose flux of bubbles rises with a stimulus. */
#pragma once
#include "vessels/network.h"

typedef struct {
    double time_s, seconds; /* the second of used frames */
    double stimulus;
    double passages, activated_passages;
} ulm_flux_bin;

typedef struct {
    uint32_t segment, bin;
    uint32_t passages;
} ulm_flux_count;

typedef struct {
    GArray *bins;   /* of ulm_flux_bin */
    GArray *counts; /* on rank 0, of ulm_flux_count: those over 0, by segment and bin */
} ulm_flux;

/** `levels` is the stimulus in each frame. Also sets the segments' functional figures. Collective.
 *  Clear the flux on failure too. */
ulm_status ulm_find_activation(const ulm_track_source *source, const double *levels,
                               ulm_network *network, ulm_flux *flux, ulm_error *err);
void ulm_flux_clear(ulm_flux *flux);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_flux, ulm_flux_clear)
