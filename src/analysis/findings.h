/* All that `analyze` finds, and the files that hold it. The writers run on rank 0. */
#pragma once
#include "atlas/atlas.h"
#include "dynamics/activation.h"
#include "dynamics/pulsatility.h"

#include <jansson.h>

typedef struct {
    const ulm_track_source *source;
    ulm_atlas atlas;
    ulm_network network;
    ulm_cardiac_phases heartbeat;
    ulm_pulses pulses;          /* if the heartbeat has a gating */
    ulm_flux flux;              /* without bins if there is no stimulus */
    GArray *sensed, *glomeruli; /* of ulm_sensed_track and ulm_glomerulus */
    json_t *json;
} ulm_findings;

void ulm_findings_clear(ulm_findings *findings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_findings, ulm_findings_clear)

/** The region of a station, or -1. */
int ulm_region_of(const ulm_findings *findings, size_t station);

/** Adds the network, its regions and its dynamics to the JSON. */
void ulm_summarize(const ulm_findings *findings);

/** Refuses a folder in which a table would replace this input, which may be NULL. */
ulm_status ulm_spare_input(char **input, const char *folder, ulm_error *err);

/** Also removes those of an earlier analysis that this one does not have. */
ulm_status ulm_write_tables(const ulm_findings *findings, const char *folder, ulm_error *err);

/** vessel_maps.h5: the segments' figures, painted on the result's grid, if there are any to paint.
 */
ulm_status ulm_write_vessel_maps(const ulm_findings *findings, const char *folder, ulm_error *err);
