/* Blocks and batches cover everything exactly once. */
#include "parallel/field.h"
#include "support/testing.h"

Test(splitting, cores_tile_the_grid_and_owners_take_runs_of_them) {
    ulm_random random = {1};
    for (int trial = 0; trial < 200; trial++) {
        ulm_grid grid = {0};
        int halo[3];
        ULM_EACH_AXIS (k) {
            grid.size[k] = 1 + (int)random_below(&random, random_below(&random, 2) ? 300 : 20);
            halo[k] = (int)random_below(&random, 25);
        }
        const ulm_blocks blocks = ulm_blocks_cut(&grid, halo);
        const int ranks = 1 + trial % 7;
        size_t covered = 0, shares[7] = {0}, largest = 0;
        for (size_t b = 0; b < blocks.count; b++) {
            const ulm_box core = ulm_block_core(&blocks, b), extent = ulm_block_extent(&blocks, b);
            const int owner = ulm_block_owner(&blocks, b, ranks);
            cr_assert(owner < ranks && owner >= (b ? ulm_block_owner(&blocks, b - 1, ranks) : 0));
            cr_assert_gt(ulm_box_voxels(core), 0);
            covered += ulm_box_voxels(ulm_box_overlap(core, blocks.whole));
            shares[owner] += ulm_box_voxels(core);
            largest = MAX(largest, shares[owner]);
            for (size_t other = 0; other < b; other++)
                cr_assert_eq(ulm_box_voxels(ulm_box_overlap(core, ulm_block_core(&blocks, other))),
                             0);
            ULM_EACH_AXIS (k) {
                cr_assert_eq(extent.low[k], MAX(core.low[k] - halo[k], 0));
                cr_assert_eq(extent.low[k] + extent.size[k],
                             MIN(core.low[k] + core.size[k] + halo[k], grid.size[k]));
            }
        }
        cr_assert_eq(covered, ulm_box_voxels(ulm_grid_box(&grid)));
        cr_assert_eq(ulm_blocks_largest_share(&blocks, ranks), largest);
    }
}

Test(splitting, batches_cover_the_frames_in_order) {
    for (size_t frames = 1; frames < 300; frames += 7)
        for (size_t most = 8; most <= 40; most += 16)
            for (int ranks = 1; ranks <= 7; ranks++) {
                const ulm_schedule schedule = ulm_schedule_frames(frames, most, ranks);
                size_t next = 0;
                for (size_t round = 0; round < schedule.rounds; round++)
                    for (int rank = 0; rank < ranks; rank++) {
                        const ulm_frames batch = ulm_batch_of(&schedule, round, rank);
                        cr_assert(batch.first == next && batch.count <= most);
                        next += batch.count;
                    }
                cr_assert_eq(next, frames);
                cr_assert_lt((schedule.rounds - 1) * (size_t)ranks * most, frames,
                             "a round to spare");
            }
}
