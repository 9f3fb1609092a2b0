/* Maps stored a brick to a chunk. HDF5 stores no chunk that was never written, and its readers need
 * no plug-in for deflate. */
#pragma once
#include "base/brick.h"
#include "base/geometry.h"
#include "storage/h5.h"

typedef struct {
    const char *name, *unit;
    size_t offset, components; /* the first in the struct that holds a brick */
    bool is_count;             /* of uint32_t; else of floats */
} ulm_brick_map;

ulm_status ulm_brick_map_create(hid_t file, const ulm_brick_map *map, const ulm_grid *grid,
                                ulm_error *err);

typedef struct libdeflate_compressor ulm_brick_packer;
ulm_brick_packer *ulm_brick_packer_new(void);
void ulm_brick_packer_free(ulm_brick_packer *packer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ulm_brick_packer, ulm_brick_packer_free)

/** Appends one map's part of a brick to `packed`, compressed as the file stores it. */
void ulm_pack_chunk(ulm_brick_packer *packer, const ulm_brick_map *maps, uint32_t map,
                    const int low[3], const void *brick, GArray *packed);

/** Stores any number of packed chunks, of the first `count` maps. */
ulm_status ulm_put_chunks(hid_t file, const ulm_brick_map *maps, size_t count, const GArray *packed,
                          ulm_error *err);
