#include "parallel/blocks.h"

ulm_blocks ulm_blocks_cut(const ulm_grid *grid, const int halo[3]) {
    /* Long rows suit the kernels; larger cores would spill a frame out of the caches. */
    const int longest[3] = {128, 64, 96};
    ulm_blocks blocks = {.whole = ulm_grid_box(grid), .count = 1};
    ULM_EACH_AXIS (k) {
        const int edge = MAX(longest[k], 4 * halo[k]);
        blocks.halo[k] = halo[k];
        blocks.along[k] = (grid->size[k] + edge - 1) / edge;
    }
    /* An even count, so that two ranks can halve even the smallest ensemble. */
    const int axis = grid->size[ULM_Y] >= 16 ? ULM_Y : ULM_Z;
    if (blocks.along[0] * blocks.along[1] * blocks.along[2] % 2 && grid->size[axis] >= 16)
        blocks.along[axis]++;
    ULM_EACH_AXIS (k)
        blocks.count *= (size_t)blocks.along[k];
    return blocks;
}

ulm_box ulm_block_core(const ulm_blocks *blocks, size_t block) {
    return ulm_box_part(blocks->whole.size, blocks->along, block);
}

ulm_box ulm_block_extent(const ulm_blocks *blocks, size_t block) {
    return ulm_box_overlap(ulm_box_grow(ulm_block_core(blocks, block), blocks->halo),
                           blocks->whole);
}

int ulm_block_owner(const ulm_blocks *blocks, size_t block, int ranks) {
    return (int)ulm_share((size_t)ranks, block, blocks->count);
}

size_t ulm_blocks_largest_share(const ulm_blocks *blocks, int ranks) {
    size_t largest = 0, share = 0;
    for (size_t b = 0; b < blocks->count; b++) {
        if (b > 0 && ulm_block_owner(blocks, b, ranks) != ulm_block_owner(blocks, b - 1, ranks))
            share = 0;
        share += ulm_box_voxels(ulm_block_core(blocks, b));
        largest = MAX(largest, share);
    }
    return largest;
}
