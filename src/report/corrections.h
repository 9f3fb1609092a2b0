/* What a run corrected, in words. Each text is released with g_free(). */
#pragma once
#include "formats/result.h"

typedef struct {
    double largest_shift_m;                         /* NaN if none was measured */
    size_t used, corrected, left_out, unregistered; /* frames */
} ulm_motion_summary;

ulm_motion_summary ulm_motion_summarize(const ulm_result_header *result);

char *ulm_motion_words(const ulm_result_header *result);
char *ulm_screen_words(const ulm_result_header *result);
