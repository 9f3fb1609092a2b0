#include "cli/command.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

static bool bar_shown;

void console_clear(void) {
    if (bar_shown)
        fputs("\r\033[K", stderr);
    bar_shown = false;
}

static void message(void *context, const char *line) {
    (void)context;
    console_clear();
    fprintf(stderr, "%s\n", line);
}

static void progress(void *context, const char *task, double fraction, double seconds_left) {
    enum { BAR = 30 };
    static double last_s, log_interval_s = 2;
    (void)context;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const double now_s = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    const bool terminal = isatty(STDERR_FILENO);
    last_s = last_s > 0 ? last_s : now_s;
    if (fraction >= 1)
        console_clear();
    if (fraction >= 1 || seconds_left < 0 || now_s - last_s < (terminal ? 0.2 : log_interval_s))
        return;
    last_s = now_s;
    log_interval_s *= log_interval_s < 60 ? 2 : 1;
    console_clear();
    if (terminal)
        fprintf(stderr, "[%-*.*s] ", BAR, (int)(fraction * BAR), "##############################");
    const long left = (long)(seconds_left + 0.5);
    fprintf(stderr, "%s: %.0f%%, about %ld:%02ld:%02ld left%s", task, 100 * fraction, left / 3600,
            left / 60 % 60, left % 60, terminal ? "" : "\n");
    bar_shown = terminal;
}

const ulm_listener *console_listener(void) {
    static const ulm_listener listener = {message, progress, NULL};
    return &listener;
}
