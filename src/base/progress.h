/* Telling the user how it goes. */
#pragma once
#include "base/timer.h"

#include <vasculum/vasculum.h>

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
