/* How false points and misses damage a map of points: the study of Gharamaleki, Helfield and Rivaz
 * (arXiv:2411.07426), in three dimensions. */
#pragma once
#include "base/progress.h"
#include "compare/inject.h"

/** Points that any rank can read. */
typedef struct {
    size_t count;
    /** Appends so many positions, each three doubles in metres. */
    ulm_status (*read)(const void *context, size_t first, size_t count, GArray *positions,
                       ulm_error *err);
    const void *context;
} ulm_point_reader;

/** Over all of a zone, over its vessels' voxels, and against the zone's peak. */
enum { ULM_SSIM, ULM_VESSEL_SSIM, ULM_PSNR_DB, ULM_SENSITIVITY_MEASURES };

typedef struct {
    ulm_grid grid;
    double bandwidth_m, sampled_share;
    int steps;
    double percent[ULM_MOST_RATE_STEPS + 1]; /* of errors, from 0 */
    struct {
        double points, volume_share, vessel_share, peak;
        /* NaN for an empty zone; PSNR is infinite without errors. */
        double curves[ULM_ERROR_KINDS][ULM_SENSITIVITY_MEASURES][ULM_MOST_RATE_STEPS + 1];
    } zones[ULM_ZONES];
} ulm_sensitivity_findings;

/** Collective; every rank gets the findings. Points outside the grid are left out. */
ulm_status ulm_study_errors(MPI_Comm comm, const ulm_point_reader *points, const ulm_grid *grid,
                            const ulm_sensitivity_options *options, const ulm_listener *listener,
                            ulm_sensitivity_findings *findings, ulm_error *err);
