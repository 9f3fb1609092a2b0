/* Poisson regression of counts over time on a slow trend and a stimulus. */
#pragma once
#include <stddef.h>

enum { ULM_MOST_TRENDS = 8 };

typedef struct {
    size_t bins;
    int trends;                           /* the first is constant */
    double (*terms)[ULM_MOST_TRENDS + 1]; /* of each bin: the trends, then the stimulus */
} ulm_design;

typedef struct {
    double log_change;  /* of the rate, from no stimulus to the full one */
    double z_score;     /* the signed root of the likelihood ratio, allowing for overdispersion */
    double correlation; /* of the counts with the stimulus, both less their trend */
} ulm_effect;

/** The counts are expected in proportion to `exposures`. NaN if the fit fails. */
ulm_effect ulm_stimulus_effect(const ulm_design *design, const double *exposures,
                               const double *counts);
