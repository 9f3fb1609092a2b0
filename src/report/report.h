/* report.html and its figures, from a finished result. */
#pragma once
#include "report/projections.h"

#include <jansson.h>

/** A point of a centre line; NaN where a value is unknown. */
typedef struct {
    float position_m[3], radius_m, pulsatility, correlation;
    int32_t segment;
} ulm_drawn_vessel;

/** All borrowed. */
typedef struct {
    const char *result;                 /* the path of result.h5 */
    const char *folder;                 /* exists; gets report.html and figures/ */
    const json_t *findings;             /* as in analysis.json, or NULL; on rank 0 */
    const ulm_projections *projections; /* summed; if NULL on all ranks, they read the maps */
    const GArray *vessels;              /* of ulm_drawn_vessel, by segment, or NULL; on rank 0 */
    bool svg_only;                      /* a PNG takes some ten times as long */
    const ulm_listener *listener;       /* hears the warnings; may be NULL */
} ulm_report_job;

/** Collective. */
ulm_status ulm_report_write(MPI_Comm comm, const ulm_report_job *job, ulm_error *err);
