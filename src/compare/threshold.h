/* What a higher localize.min_snr_db would give, judged from one result and its truth. */
#pragma once
#include "base/points.h"

enum { ULM_THRESHOLDS = 72 };

typedef struct {
    size_t count;                  /* up to the last that leaves a point */
    double snr_db[ULM_THRESHOLDS]; /* the run's own, then whole decibels */
    double jaccard[ULM_THRESHOLDS], recall[ULM_THRESHOLDS], precision[ULM_THRESHOLDS];
    size_t recommended;
} ulm_threshold_sweep;

/** Collective, with the same points and truth on every rank. `used_db` is the run's threshold. */
ulm_threshold_sweep ulm_sweep_threshold(MPI_Comm comm, const GArray *points, const ulm_truth *truth,
                                        double used_db);
