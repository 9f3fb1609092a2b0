/* The phases of a run. Each is collective on the world, and leaves its work on disk. */
#pragma once
#include "formats/result.h"
#include "map/map.h"
#include "pipeline/checkpoint.h"
#include "pipeline/plan.h"

typedef struct {
    MPI_Comm world;
    const ulm_listener *listener; /* NULL but on rank 0 */
    const ulm_study *study;
    const ulm_plan *plan;
    ulm_checkpoints *checkpoints;
    ulm_timer timer;
    ulm_screen *screen;    /* the study's, once it is calibrated */
    double psf_width_m[3]; /* likewise: at half its height; 0 if none was measured */
    bool on_gpu;
    size_t detected; /* ensembles, by all teams in this run */
} ulm_running;

/** Calibrates, then turns each ensemble of this task into saved points. */
ulm_status ulm_detect_points(ulm_running *run, ulm_error *err);

/** Turns the saved points into saved tracks. Gives every rank each ensemble's counts. */
ulm_status ulm_track_points(ulm_running *run, ulm_saved_counts *counts, ulm_error *err);

ulm_status ulm_draw_tracks(ulm_running *run, ulm_map *map, ulm_error *err);

/** Writes result.h5 and report.html. Completes the header, on rank 0. */
ulm_status ulm_write_outputs(ulm_running *run, const ulm_saved_counts *counts, ulm_map *map,
                             ulm_result_header *header, const char *folder, ulm_error *err);

/** This rank's run of the study's chosen ensembles: *first to *end - 1, in that list. */
static inline void ulm_my_chosen(const ulm_running *run, size_t *first, size_t *end) {
    const size_t me = (size_t)ulm_rank(run->world), ranks = (size_t)ulm_ranks(run->world);
    *first = ulm_share(run->study->n_chosen, me, ranks);
    *end = ulm_share(run->study->n_chosen, me + 1, ranks);
}
