#include "base/timer.h"

#include <glib.h>

const char *const ulm_stage_names[ULM_STAGES] = {"read",    "beamform",  "exchange", "motion",
                                                 "clutter", "calibrate", "localize", "track",
                                                 "map",     "write"};
const char *const ulm_activity_names[] = {"compute", "communication", "waiting", "io", NULL};

/* Since the last lap. It is kept here so that code which communicates need not know of a timer. */
static _Thread_local struct lap {
    double seconds[ULM_ACTIVITIES], bytes_sent;
    double switched_s;
    ulm_activity now;
} lap;

double ulm_seconds(void) {
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

ulm_activity ulm_switch_activity(ulm_activity activity) {
    const double now_s = ulm_seconds();
    const ulm_activity before = lap.now;
    lap.seconds[before] += now_s - lap.switched_s;
    lap.switched_s = now_s;
    lap.now = activity;
    return before;
}

void ulm_count_sent(double bytes) {
    lap.bytes_sent += bytes;
}

ulm_timer ulm_timer_start(void) {
    lap = (struct lap){.switched_s = ulm_seconds()};
    return (ulm_timer){0};
}

void ulm_lap(ulm_timer *timer, ulm_stage stage) {
    ulm_switch_activity(lap.now);
    for (size_t activity = 0; activity < ULM_ACTIVITIES; activity++)
        timer->seconds[stage][activity] += lap.seconds[activity];
    timer->bytes_sent += lap.bytes_sent;
    lap = (struct lap){.switched_s = lap.switched_s, .now = lap.now};
}

double ulm_stage_seconds(const ulm_timer *timer, ulm_stage stage) {
    double sum = 0;
    for (size_t activity = 0; activity < ULM_ACTIVITIES; activity++)
        sum += timer->seconds[stage][activity];
    return sum;
}
