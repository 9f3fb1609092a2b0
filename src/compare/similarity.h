/* Structural similarity (Wang et al. 2004), a tile of a map at a time. The window is a Gaussian of
 * 1.5 voxels, cut at 5, and flat along an axis one voxel thick. Outside its grid a map is 0. */
#pragma once
#include "base/geometry.h"

enum {
    ULM_MAP_TILE_EDGE = 32,
    ULM_WINDOW_REACH = 5,
    ULM_MAP_TILE_VOXELS = ULM_MAP_TILE_EDGE * ULM_MAP_TILE_EDGE * ULM_MAP_TILE_EDGE,
    ULM_PADDED_EDGE = ULM_MAP_TILE_EDGE + 2 * ULM_WINDOW_REACH,
    ULM_PADDED_VOXELS = ULM_PADDED_EDGE * ULM_PADDED_EDGE * ULM_PADDED_EDGE
};

typedef struct {
    ulm_box core;
    ulm_box padded; /* what its windows see of the grid */
} ulm_map_tile;

/** The cubes of this edge that hold the grid's voxels in `part`, as a box of their indices. */
ulm_box ulm_cubes_over(const ulm_grid *grid, ulm_box part, int edge);

static inline ulm_box ulm_all_tiles(const ulm_grid *grid) {
    return ulm_cubes_over(grid, ulm_grid_box(grid), ULM_MAP_TILE_EDGE);
}

/** Tiles are counted with x fastest. */
ulm_map_tile ulm_tile_at(const ulm_grid *grid, size_t index);

/** Room to work in; released with g_free(). */
typedef struct ulm_windows ulm_windows;
ulm_windows *ulm_windows_new(const ulm_grid *grid);

/** From two maps on the padded box, 1 - SSIM for each voxel of the core; or -1 where both are empty
 *  throughout its window. Valid until the next call. Time follows the voxels that are not empty. */
const float *ulm_dissimilarity(ulm_windows *windows, const ulm_map_tile *tile,
                               const float *reference, const float *test, double range);
