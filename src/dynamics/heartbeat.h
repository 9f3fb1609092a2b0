/* Where in the cardiac cycle each frame lies. */
#pragma once
#include "formats/track_source.h"

typedef struct {
    const char *gating; /* "trigger", "tissue" or "flow"; NULL if no heartbeat was found */
    double rate_hz;
    double *phases; /* of each frame, in cycles; NaN where unknown */
} ulm_cardiac_phases;

/** From a file with the time of each beat. Not collective. */
ulm_status ulm_heartbeat_from_triggers(const ulm_track_source *source, const char *path,
                                       ulm_cardiac_phases *heartbeat, ulm_error *err);

/** From the recording itself, at a rate within `span_hz`. Phase 0 is near the fastest flow.
 *  Collective. */
ulm_status ulm_find_heartbeat(const ulm_track_source *source, const double span_hz[2],
                              ulm_cardiac_phases *heartbeat, ulm_error *err);

static inline void ulm_cardiac_phases_clear(ulm_cardiac_phases *heartbeat) {
    g_clear_pointer(&heartbeat->phases, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_cardiac_phases, ulm_cardiac_phases_clear)

/** Never so low that a bubble which stops would outweigh the rest. */
static inline double ulm_log_speed(const ulm_track_row *row) {
    return log(ulm_dot(row->velocity_m_s, row->velocity_m_s) + 1e-8) / 2;
}
