/* Telling the user how it goes, and timing the stages. */
#pragma once
#include <vasculum/vasculum.h>

double ulm_seconds(void);

/** One line to the listener, which may be NULL. */
void ulm_say(const ulm_listener *listener, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

typedef struct {
    const ulm_listener *listener;
    const char *task;
    double started_s;
} ulm_progress;

ulm_progress ulm_progress_begin(const ulm_listener *listener, const char *task);
void ulm_progress_report(const ulm_progress *progress, double fraction);

typedef enum {
    ULM_STAGE_READ,
    ULM_STAGE_BEAMFORM,
    ULM_STAGE_EXCHANGE,
    ULM_STAGE_CLUTTER,
    ULM_STAGE_CALIBRATE,
    ULM_STAGE_LOCALIZE,
    ULM_STAGE_TRACK,
    ULM_STAGE_MAP,
    ULM_STAGE_WRITE,
    ULM_STAGES
} ulm_stage;
extern const char *const ulm_stage_names[ULM_STAGES];

/** A stopwatch with laps: each moment is charged to one stage. */
typedef struct {
    double seconds[ULM_STAGES];
    double lap_started_s;
} ulm_timer;

ulm_timer ulm_timer_start(void);

/** Charges the time since the last lap to `stage`. */
void ulm_lap(ulm_timer *timer, ulm_stage stage);
