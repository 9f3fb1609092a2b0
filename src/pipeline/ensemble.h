/* One ensemble, from its samples to its points, on one team. */
#pragma once
#include "aberration/transmit.h"
#include "formats/result.h"
#include "motion/vessels.h"
#include "pipeline/plan.h"
#include "pipeline/source.h"

/** What is learned from one ensemble, and may serve the whole study. */
typedef struct {
    ulm_calibration calibration; /* of volumes made through the screen */
    ulm_screen *screen;
    ulm_vessel_trace *vessels;
    int loads; /* of the ensemble, that it took */
} ulm_survey;

/** What an ensemble gave, on the team's rank 0. */
typedef struct {
    GArray *points; /* frames count from the ensemble's first */
    GArray *motion; /* of ulm_frame_motion */
    size_t clutter_rank;
    double *singular_values;
    float *images[ULM_IMAGES]; /* mean powers, or NULL where they are not kept */
} ulm_findings;

typedef struct {
    ulm_source source;
    MPI_Comm team;
    const ulm_plan *plan;
    ulm_heartbeat *beat; /* hears the share of the ensemble that is done; may be NULL */
    void *context;
    const ulm_listener *listener; /* hears of the first ensemble only; may be NULL */
    ulm_screen *screen;           /* that the source undoes */
    ulm_transmit_errors transmit_errors;
    float complex
        *reference; /* the study's first key frame through that screen, once it is needed */
    size_t in_hand;
    ulm_registration registration;
    ulm_field field;
    ulm_tissue tissue;
    ulm_findings findings;
} ulm_workbench;

ulm_workbench ulm_workbench_new(const ulm_study *study, const ulm_plan *plan, MPI_Comm team,
                                ulm_timer *timer);
void ulm_workbench_clear(ulm_workbench *bench);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_workbench, ulm_workbench_clear)

/* These are collective on the team. The first comes before the others. */

ulm_status ulm_load_and_filter(ulm_workbench *bench, size_t ensemble, const ulm_screen *screen,
                               ulm_error *err);
ulm_status ulm_localize_in_hand(ulm_workbench *bench, const ulm_survey *survey, ulm_error *err);
