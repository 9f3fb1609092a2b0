/* Where the probe looked, and for how long. */
#pragma once
#include "formats/result.h"

/** The span of a map's voxels; along an axis on which there is only one, that of its centre. */
void ulm_span_of(const ulm_grid *grid, double span_m[3][2]);

/** The voxels of the lattice of `grid` that cover a span at a pose. They may lie outside it. */
ulm_box ulm_voxels_covering(const ulm_grid *grid, const double span_m[3][2],
                            const ulm_affine *pose);

/** Grows the grid to hold a box of its lattice. */
void ulm_grid_extend(ulm_grid *grid, ulm_box box);

/** Tells which voxels of a grid a span at a pose reaches. */
typedef struct {
    ulm_affine from_voxels;
    double span_m[3][2]; /* that a voxel's centre must lie in */
} ulm_footprint;

ulm_footprint ulm_footprint_of(const ulm_grid *grid, const double span_m[3][2],
                               const ulm_affine *pose);

/** How far the voxel is outside; 0 or less if it is reached. Gives its centre, before the pose. */
double ulm_footprint_gap_m(const ulm_footprint *footprint, const double voxel[3], double at_m[3]);

typedef struct {
    size_t count;
    const ulm_position *positions; /* borrowed */
    ulm_footprint *footprints;
    double brick_radius_m;
} ulm_coverage;

ulm_coverage ulm_coverage_new(const ulm_grid *grid, const ulm_position *positions, size_t count);
void ulm_coverage_clear(ulm_coverage *coverage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_coverage, ulm_coverage_clear)

/** A brick's density over the time for which each voxel was observed. */
void ulm_brick_rates(const void *coverage, const ulm_brick *brick,
                     float rates_hz[ULM_BRICK_VOXELS]);
