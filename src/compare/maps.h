/* How alike two maps of track density are. Time and memory follow the occupied bricks. */
#pragma once
#include "base/geometry.h"
#include "base/points.h"

typedef struct {
    double ssim, psnr_db, rmse, nmi;
} ulm_map_measures;

/** Figures that cannot be had are NaN. */
typedef struct {
    double dice, peak;         /* the second is the reference's */
    double occupied_share;     /* of the grid: voxels with a track of either in their window */
    ulm_map_measures occupied; /* over those */
    ulm_map_measures whole;
} ulm_map_comparison;

/** Draws both sets of rows, which are by track, as `run` draws its map. */
ulm_map_comparison ulm_compare_maps(const ulm_grid *grid, const GArray *reference,
                                    const GArray *test);

/** The voxels of `grid` whose centres lie within the spans; none if there are none. */
ulm_grid ulm_grid_within(const ulm_grid *grid, double spans_m[3][2]);

/** Each bubble's stretches of consecutive frames, as tracks. */
GArray *ulm_truth_tracks(const ulm_truth *truth);
