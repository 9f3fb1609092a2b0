/* Draws tracks on the fine grid. Memory follows the voxels crossed, and sums are integers, so any
 * split of the tracks among ranks gives the same map to the last bit. */
#pragma once
#include "base/brick.h"
#include "base/geometry.h"
#include "base/points.h"
#include "parallel/world.h"

typedef struct {
    ulm_grid grid;
    GArray *voxels;
    guint merged; /* so many at the start are sorted and distinct */
} ulm_map;

/** The finer grid that covers the voxel centres of `coarse`. */
ulm_grid ulm_map_grid(const ulm_grid *coarse, double step_m);

ulm_map ulm_map_new(const ulm_grid *grid);
void ulm_map_clear(ulm_map *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_map, ulm_map_clear)

/** Draws whole tracks, as straight lines between their rows. Each counts once in a voxel. */
void ulm_map_draw(ulm_map *map, const GArray *track_rows);

/** Leaves each brick, summed over the ranks, with one of them. Collective. */
void ulm_map_reduce(ulm_map *map, MPI_Comm comm);

/** After the reduction, this rank's next brick; `cursor` starts at 0. False after the last. */
bool ulm_map_next_brick(const ulm_map *map, size_t *cursor, ulm_brick *brick);
