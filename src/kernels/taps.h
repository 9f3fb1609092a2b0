/* The interpolator's weights at evenly spaced fractions of a voxel, shared by all kernel tables. */
#pragma once
#include "kernels/kernels.h"

enum { ULM_TAP_PHASES = 32 };
extern ulm_taps ulm_tap_table[ULM_TAP_PHASES + 1];

void ulm_fill_tap_table(void);
