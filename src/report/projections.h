/* The map summed along each axis, small enough to draw. */
#pragma once
#include "base/brick.h"
#include "base/geometry.h"
#include "parallel/world.h"

/** Whole numbers, so that the order of a sum does not matter. */
typedef struct {
    double crossings, speed_sum_um_s;
    double downward; /* the crossings away from the probe, less those towards it */
} ulm_pixel;

typedef struct {
    int axes[2]; /* that run across and down the picture */
    int size[2];
    ulm_pixel *pixels;
} ulm_projection;

typedef struct {
    ulm_grid grid;
    int voxels_per_pixel;
    ulm_projection views[3];
} ulm_projections;

ulm_projections ulm_projections_new(const ulm_grid *map_grid);
void ulm_projections_clear(ulm_projections *projections);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_projections, ulm_projections_clear)

void ulm_projections_add(ulm_projections *projections, const ulm_brick *brick);

/** Sums them over the ranks. Collective. */
void ulm_projections_sum(ulm_projections *projections, MPI_Comm comm);

static inline size_t ulm_pixel_count(const ulm_projection *view) {
    return (size_t)view->size[0] * (size_t)view->size[1];
}

/** The pixel over a voxel of the grid. */
static inline size_t ulm_pixel_over(const ulm_projections *p, const ulm_projection *view,
                                    const int voxel[3]) {
    return (size_t)(voxel[view->axes[1]] / p->voxels_per_pixel) * (size_t)view->size[0] +
           (size_t)(voxel[view->axes[0]] / p->voxels_per_pixel);
}
