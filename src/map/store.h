/* One rank's share of the map's sums. Past a limit they go to disk in sorted runs, which are merged
 * as they are read back, so memory does not grow with the study. */
#pragma once
#include "base/error.h"
#include "base/points.h"

/** Sums are integers, so any order of adding gives the same map to the last bit. */
typedef struct {
    uint64_t key; /* the brick's number, then the voxel's within it */
    int64_t count, speed, velocity[3];
} ulm_voxel_sums;

/** Sorts, and leaves one entry per voxel: the sum, or else the first. */
void ulm_merge_voxels(GArray *entries, bool add);

typedef struct ulm_map_store ulm_map_store;

/** `folder` is borrowed. */
ulm_map_store *ulm_map_store_new(const char *folder, size_t most_in_memory);
void ulm_map_store_free(ulm_map_store *store);

ulm_status ulm_map_store_add(ulm_map_store *store, const GArray *entries, ulm_error *err);

/** Replaces `entries` by the next brick's, one per voxel; by none after the last. Nothing may be
 *  added after the first call. */
ulm_status ulm_map_store_next(ulm_map_store *store, GArray *entries, ulm_error *err);
