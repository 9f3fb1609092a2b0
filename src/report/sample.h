/* What the report needs of a result's tables. It reads evenly spread parts of the long ones. */
#pragma once
#include "formats/result.h"

enum { ULM_SHOWS_SPEED, ULM_SHOWS_TIME };

typedef struct {
    GArray *vertices;              /* of ulm_vertex, with mm/s and seconds */
    GArray *lengths, *speeds_mm_s; /* of double: each sampled track's frames, and its mean */
    GArray *times_s, *bubbles;     /* of double: the localizations in a used frame, over time */
    double crowding;               /* the other bubbles near a typical one, per volume of the PSF */
} ulm_sample;

/** Clear it on failure too. */
ulm_status ulm_sample_read(const ulm_stored_result *result, ulm_sample *sample, ulm_error *err);
void ulm_sample_clear(ulm_sample *sample);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_sample, ulm_sample_clear)

/** Of an array of doubles, which stays as it is. NaN if it is empty. */
double ulm_array_quantile(const GArray *values, double share);
