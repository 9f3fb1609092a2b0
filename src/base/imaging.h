/* A grid with its wavelength. The stages' scales are set in wavelengths and used in voxels. */
#pragma once
#include "base/geometry.h"

typedef struct {
    ulm_grid grid;
    double wavelength_m;
} ulm_imaging;

/** A length as a whole number of voxels, between two bounds. */
static inline int ulm_in_voxels(const ulm_imaging *imaging, int axis, double wavelengths, int least,
                                int most) {
    const double voxels = round(wavelengths * imaging->wavelength_m / imaging->grid.step_m[axis]);
    return (int)CLAMP(voxels, least, most);
}

/** A grid one voxel thick is a plane: nothing is fitted across it. */
static inline bool ulm_is_flat(const ulm_imaging *imaging, int axis) {
    return imaging->grid.size[axis] == 1;
}

/** The grid divided evenly into cells, numbered with x fastest. */
typedef struct {
    int grid_size[3], along[3];
    size_t count;
} ulm_cells;

/** Cells about `wavelengths` wide, but no more than `most` along any axis. */
ulm_cells ulm_cells_of(const ulm_imaging *imaging, const double wavelengths[3], int most);
ulm_box ulm_cell_box(const ulm_cells *cells, size_t cell);
size_t ulm_cell_of(const ulm_cells *cells, int x, int y, int z);

/** A position in voxels as one in cells, whose centres are the whole numbers. */
static inline double ulm_cell_coordinate(const ulm_cells *cells, int axis, double at) {
    const double coordinate = (at + 0.5) * cells->along[axis] / cells->grid_size[axis] - 0.5;
    return CLAMP(coordinate, 0, cells->along[axis] - 1);
}

/** Between values at the cells' centres, at a position in voxels. */
double ulm_cells_interpolate(const ulm_cells *cells, const double *values, const double at[3]);
