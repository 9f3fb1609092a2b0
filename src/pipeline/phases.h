/* The phases of a run. Each is collective on the world, and leaves its work on disk. */
#pragma once
#include "analysis/projections.h"
#include "formats/result.h"
#include "map/map.h"
#include "pipeline/checkpoint.h"
#include "pipeline/plan.h"

typedef struct {
    MPI_Comm world;
    const ulm_listener *listener; /* NULL but on rank 0 */
    const ulm_study *study;
    const ulm_plan *plan;
    const ulm_checkpoints *checkpoints;
    ulm_timer timer;
    size_t calibrated_on;
    bool on_gpu;
} ulm_running;

/** Calibrates, then turns each ensemble into saved points. Sets `calibrated_on`. */
ulm_status ulm_detect_points(ulm_running *run, ulm_error *err);

/** Tracks that wait on disk for the result, numbered from 0. */
typedef struct {
    size_t tracks, rows;
    int rank, serial;
} ulm_spooled;

typedef struct {
    char *folder;
    GArray *files; /* of ulm_spooled; rank 0 ends up with all of them, in order */
} ulm_spool;

char *ulm_spooled_path(const ulm_spool *spool, const ulm_spooled *file);

/** Tracks the saved points, spools the tracks, and leaves the map reduced. Counts everything in
 *  rank 0's header. */
ulm_status ulm_track_points(ulm_running *run, ulm_spool *spool, ulm_map *map,
                            ulm_result_header *header, ulm_error *err);

/** Writes result.h5 and report.html. */
ulm_status ulm_write_outputs(ulm_running *run, const ulm_spool *spool, const ulm_map *map,
                             ulm_result_header *header, const char *folder, ulm_error *err);
