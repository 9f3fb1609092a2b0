#pragma once
#include "compare/sensitivity.h"
#include "compare/threshold.h"

typedef struct {
    const char *source, *truth, *settings; /* the second may be NULL */
    ulm_sensitivity_findings errors;
    ulm_threshold_sweep sweep; /* with no thresholds if there is no truth to judge them by */
} ulm_sensitivity_report;

/** Writes sensitivity.json, its tables and its charts; and removes those of an earlier sweep. */
ulm_status ulm_write_sensitivity(const ulm_sensitivity_report *report, const char *folder,
                                 ulm_error *err);
