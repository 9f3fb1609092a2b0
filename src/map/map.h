/* Draws tracks on the fine grid. Each brick has an owner, which sums what all ranks draw in it. */
#pragma once
#include "base/brick.h"
#include "base/geometry.h"
#include "map/store.h"
#include "parallel/world.h"

typedef struct {
    ulm_grid grid;
    ulm_map_store *store;
} ulm_map;

/** The finer grid that covers the voxel centres of `coarse`. */
ulm_grid ulm_map_grid(const ulm_grid *coarse, double step_m);

/** Replaces `voxels` (of uint64_t) by those that one track crosses, each once, as indices into an
 *  array of the whole grid. */
void ulm_track_voxels(const ulm_grid *grid, const ulm_track_row *rows, size_t count,
                      GArray *voxels);

enum { ULM_MAP_VOXELS_IN_MEMORY = 1 << 19 };

/** Past so many voxels, the sums go to a scratch file in `folder`, which is borrowed. */
ulm_map ulm_map_new(const ulm_grid *grid, const char *folder, size_t voxels_in_memory);
void ulm_map_clear(ulm_map *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_map, ulm_map_clear)

/** Draws each rank's whole tracks, as straight lines between their rows. Each counts once in a
 *  voxel. Collective. */
ulm_status ulm_map_draw(ulm_map *map, MPI_Comm comm, const GArray *track_rows, ulm_error *err);

/** Once all is drawn, this rank's next brick. After the last, *found is false. */
ulm_status ulm_map_next_brick(ulm_map *map, ulm_brick *brick, bool *found, ulm_error *err);
