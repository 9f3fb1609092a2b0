/* Turns a stream of ensembles into tracks.
 *
 * An ensemble's links depend only on its own points and on the end of the one before. So any run of
 * ensembles can be tracked alone, with no messages, and gives the tracks that start in it exactly
 * as tracking the whole study would. */
#pragma once
#include "track/link.h"

/** Ensembles to feed in before the first one wanted, if the recording is continuous. */
enum { ULM_TRACKER_LEAD_IN = 2 };

typedef struct ulm_tracker ulm_tracker;
ulm_tracker *ulm_tracker_new(const ulm_track_options *options);
void ulm_tracker_free(ulm_tracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ulm_tracker, ulm_tracker_free)

typedef struct {
    const GArray *points; /* in ulm_point_order() */
    int64_t end_frame;    /* one past its last */
    bool continued;       /* the next ensemble follows without a pause */
    bool wanted;          /* report the tracks that start here */
} ulm_tracker_input;

/** Appends to `rows` the wanted tracks that are now complete, in order of first frame and place,
 *  numbered on from the tracker's last. */
void ulm_tracker_add(ulm_tracker *tracker, const ulm_tracker_input *ensemble, GArray *rows);

/** The first frame of the wanted tracks that are still to be appended; INT64_MAX if none has begun.
 */
int64_t ulm_tracker_oldest_start(const ulm_tracker *tracker);
