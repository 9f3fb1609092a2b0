/* The parts' points and tracks, moved to the first one's coordinates and numbered on. */
#pragma once
#include "map/map.h"
#include "stitch/parts.h"

/** Writes them to a result that is open on all ranks, draws the tracks and counts them. Collective.
 */
ulm_status ulm_join_rows(MPI_Comm comm, const ulm_part *parts, size_t count, hid_t file,
                         ulm_map *map, size_t *tracks, const ulm_listener *listener,
                         ulm_error *err);
