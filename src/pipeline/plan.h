/* How a study is shared among the ranks, and whether it fits. */
#pragma once
#include "base/progress.h"
#include "pipeline/study.h"

typedef struct {
    ulm_blocks blocks;
    int ranks, teams;
    double bytes_per_rank;
    double scratch_bytes;  /* per rank, if the ensembles do not fit in memory; else 0 */
    double ensembles_time; /* of the whole job, where one rank takes 1 for an ensemble */
} ulm_plan;

/** Collective. */
ulm_status ulm_make_plan(MPI_Comm comm, const ulm_study *study, ulm_plan *plan, ulm_error *err);

/** The plan for a number of teams, which may not fit. */
ulm_plan ulm_plan_for(const ulm_study *study, int ranks, int teams, bool on_disk);

ulm_status ulm_refuse_grid(const ulm_study *study, double bytes, ulm_error *err);

/** Tells the listener what was read and chosen. */
void ulm_tell_study(const ulm_listener *listener, const ulm_study *study);
void ulm_tell_plan(const ulm_listener *listener, const ulm_study *study, const ulm_plan *plan);
