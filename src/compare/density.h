/* Dense and sparse regions of a map, by a Gaussian kernel density estimate on coarse cells. */
#pragma once
#include "base/geometry.h"

/** A cell is dense, sparse, or else only a part of the field. */
typedef enum { ULM_FIELD, ULM_DENSE, ULM_SPARSE, ULM_ZONES } ulm_zone;

typedef struct {
    double bandwidth_m;
    int edge; /* of a cell, in voxels */
    ulm_box cells;
    double *counts; /* of points in each cell, for the caller to fill */
    uint8_t *zones;
    double points[ULM_ZONES], voxels[ULM_ZONES]; /* the field's are those of all */
} ulm_density;

/** A bandwidth of NaN is chosen for so many points. */
ulm_density ulm_density_new(const ulm_grid *grid, double bandwidth_m, size_t points);
void ulm_density_clear(ulm_density *density);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_density, ulm_density_clear)

static inline size_t ulm_density_cell_at(const ulm_density *d, int x, int y, int z) {
    return ulm_box_index(d->cells, x / d->edge, y / d->edge, z / d->edge);
}

/** The grid's voxels in the cell with these indices. */
ulm_box ulm_density_cell(const ulm_density *density, const ulm_grid *grid, int x, int y, int z);

/** The densest cells that hold `dense_share` of the points are dense. The next are sparse, until
 *  only 1% is left: without that end, the sparse region would be mostly empty space. */
void ulm_density_split(ulm_density *density, const ulm_grid *grid, double dense_share);
