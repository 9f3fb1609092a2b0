/* Drift from the bubbles alone, for recordings that show no tissue: the shift that lays an
 * ensemble's points on the vessels that an earlier one's trace. */
#pragma once
#include "motion/register.h"

enum { ULM_MOST_TRACED = 8192 };

/** All floats, so that it travels and is stored as one array. */
typedef struct {
    float count;
    float at[ULM_MOST_TRACED][3]; /* in wavelengths */
} ulm_vessel_trace;

/** Of an array of ulm_point. */
void ulm_trace_vessels(const GArray *points, double wavelength_m, ulm_vessel_trace *trace);

/** Replaces `out` with one pose for all the frames, or with none if too few points match. */
void ulm_register_vessels(const ulm_vessel_trace *reference, const GArray *points,
                          double wavelength_m, ulm_registration *out);
