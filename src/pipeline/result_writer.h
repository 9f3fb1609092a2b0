/* The last steps of writing any result. They are collective, though only rank 0 has a file. */
#pragma once
#include "formats/result.h"
#include "map/map.h"
#include "report/projections.h"

/** Gives /maps/rate for a brick. */
typedef struct {
    void (*fill)(const void *context, const ulm_brick *brick, float rates_hz[ULM_BRICK_VOXELS]);
    const void *context;
} ulm_rate_source;

/** Every rank compresses its bricks, and rank 0 stores them a few at a time. Sums their projections
 *  too. `rates` is NULL for a result without positions. */
ulm_status ulm_write_maps(MPI_Comm comm, ulm_map *map, const ulm_rate_source *rates, hid_t file,
                          ulm_projections *projections, ulm_error *err);

/** Adds each rank's time and memory to the header, and writes it. */
ulm_status ulm_write_header(MPI_Comm comm, ulm_timer *timer, ulm_result_header *header, hid_t file,
                            ulm_error *err);
