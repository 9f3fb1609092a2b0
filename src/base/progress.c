#include "base/progress.h"

#include <glib.h>

void ulm_say(const ulm_listener *listener, const char *format, ...) {
    if (!listener || !listener->message)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    listener->message(listener->context, line);
}

ulm_progress ulm_progress_begin(const ulm_listener *listener, const char *task) {
    return (ulm_progress){listener, task, ulm_seconds()};
}

void ulm_progress_report(const ulm_progress *progress, double fraction) {
    const ulm_listener *listener = progress->listener;
    if (!listener || !listener->progress)
        return;
    const double spent_s = ulm_seconds() - progress->started_s;
    const double left_s = fraction > 0 ? spent_s * (1 - fraction) / fraction : -1;
    listener->progress(listener->context, progress->task, fraction, left_s);
}
