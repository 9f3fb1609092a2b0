/* How a study is shared among the ranks, and whether it fits. */
#pragma once
#include "pipeline/study.h"

typedef struct {
    ulm_blocks blocks;
    int teams;
    double bytes_per_rank;
} ulm_plan;

/** Collective. */
ulm_status ulm_make_plan(MPI_Comm comm, const ulm_study *study, ulm_plan *plan, ulm_error *err);

ulm_status ulm_refuse_grid(const ulm_study *study, double bytes, ulm_error *err);

/** Tells the listener what was read and chosen. */
void ulm_tell_study(const ulm_listener *listener, const ulm_study *study);
void ulm_tell_plan(const ulm_listener *listener, const ulm_plan *plan, int ranks);
