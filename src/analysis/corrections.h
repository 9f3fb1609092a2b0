/* What a run corrected, in words and as SVG. Each text is released with g_free(). */
#pragma once
#include "formats/result.h"

char *ulm_motion_words(const ulm_result_header *result);
char *ulm_screen_words(const ulm_result_header *result);

/** Empty where there is nothing to show. */
char *ulm_motion_figure(const ulm_result_header *result);
char *ulm_screen_figure(const ulm_result_header *result);
