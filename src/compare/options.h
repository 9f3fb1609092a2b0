/* What the user chooses about the study of sensitivity. */
#pragma once
#include "settings/table.h"

enum { ULM_MOST_RATE_STEPS = 10 };

typedef enum { ULM_RANGE_OF_BUBBLE, ULM_RANGE_OF_PEAK } ulm_ssim_range;

typedef struct {
    double most_errors; /* as a share of the points */
    int steps, seed;
    double step_m, sample; /* NaN if automatic */
    ulm_ssim_range range;
    double bandwidth_m, dense_share;
} ulm_sensitivity_options;

extern const ulm_param_table ulm_sensitivity_table;
