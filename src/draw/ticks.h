/* Round numbers for an axis. */
#pragma once
#include <stdbool.h>

enum { ULM_MOST_TICKS = 12 };

typedef struct {
    double low, high; /* the axis's ends */
    bool log;
    int count;
    double values[ULM_MOST_TICKS];
    char labels[ULM_MOST_TICKS][32];
} ulm_ticks;

/** The greatest of 1, 2, 5, 10, 20 and so on, down as well as up, that is no more than `most`. */
double ulm_round_number(double most);

/** About `wanted` ticks between the ends, which are moved apart if they are equal or NaN. */
ulm_ticks ulm_ticks_between(double low, double high, bool log, int wanted);

/** 0 at the low end and 1 at the high one. */
double ulm_ticks_share(const ulm_ticks *ticks, double value);
