/* Where a rank's time goes. */
#pragma once

double ulm_seconds(void);

typedef enum {
    ULM_STAGE_READ,
    ULM_STAGE_BEAMFORM,
    ULM_STAGE_EXCHANGE,
    ULM_STAGE_MOTION,
    ULM_STAGE_CLUTTER,
    ULM_STAGE_CALIBRATE,
    ULM_STAGE_LOCALIZE,
    ULM_STAGE_TRACK,
    ULM_STAGE_MAP,
    ULM_STAGE_WRITE,
    ULM_STAGES
} ulm_stage;
extern const char *const ulm_stage_names[ULM_STAGES];

typedef enum {
    ULM_COMPUTING,
    ULM_COMMUNICATING,
    ULM_WAITING, /* for other ranks */
    ULM_STORING, /* reading and writing files */
    ULM_ACTIVITIES
} ulm_activity;
extern const char *const ulm_activity_names[]; /* NULL-ended */

/** A stopwatch with laps: each moment is charged to one stage and one activity. */
typedef struct {
    double seconds[ULM_STAGES][ULM_ACTIVITIES];
    double bytes_sent;
} ulm_timer;

/** A thread runs one timer at a time. */
ulm_timer ulm_timer_start(void);

/** Charges the time and the bytes since the last lap to `stage`. */
void ulm_lap(ulm_timer *timer, ulm_stage stage);

double ulm_stage_seconds(const ulm_timer *timer, ulm_stage stage);

/** Returns the activity that was under way. */
ulm_activity ulm_switch_activity(ulm_activity activity);

static inline void ulm_resume_activity(const ulm_activity *activity) {
    ulm_switch_activity(*activity);
}

/** The rest of the enclosing block counts as this activity, and not as computing. */
#define ULM_SPEND_ON(activity)                                                                     \
    const ulm_activity interrupted_ __attribute__((cleanup(ulm_resume_activity), unused)) =        \
        ulm_switch_activity(activity)

void ulm_count_sent(double bytes);
