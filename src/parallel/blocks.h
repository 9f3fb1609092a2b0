/* The grid cut into blocks. The cut depends only on the grid and the halo, and the ranks decide
 * only who holds what: that is why any allocation gives the same answer. */
#pragma once
#include "base/geometry.h"

typedef struct {
    ulm_box whole;
    int halo[3];
    int along[3]; /* blocks per axis */
    size_t count;
} ulm_blocks;

ulm_blocks ulm_blocks_cut(const ulm_grid *grid, const int halo[3]);

ulm_box ulm_block_core(const ulm_blocks *blocks, size_t block);

/** The core and its halo, as far as they lie in the grid. */
ulm_box ulm_block_extent(const ulm_blocks *blocks, size_t block);

int ulm_block_owner(const ulm_blocks *blocks, size_t block, int ranks);

/** The most core voxels that one of so many ranks holds. */
size_t ulm_blocks_largest_share(const ulm_blocks *blocks, int ranks);
