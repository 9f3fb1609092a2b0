#include "support/fields.h"

TestSuite(halos, WITH_MPI);

static double complex address(const void *context, size_t frame, const int voxel[3]) {
    (void)context;
    return voxel[0] + 1000 * voxel[1] + I * (voxel[2] + 1000 * (double)frame);
}

typedef struct {
    const ulm_blocks *blocks;
    double visits;
} inspection;

static void inspect(void *context, size_t block, size_t frame, const ulm_piece *pieces,
                    size_t n_pieces) {
    inspection *seen = context;
    const ulm_box extent = ulm_block_extent(seen->blocks, block);
    g_autofree float complex *joined = ULM_BUFFER(float complex, ulm_box_voxels(extent));
    size_t given = 0, right = 0;
    for (const ulm_piece *piece = pieces; piece < pieces + n_pieces; piece++) {
        ulm_box_copy(piece->part, piece->iq, piece->box, joined, extent);
        given += ulm_box_voxels(piece->part);
    }
    ULM_EACH_ROW (extent, y, z)
        for (int x = extent.low[ULM_X]; x < extent.low[ULM_X] + extent.size[ULM_X]; x++)
            right +=
                joined[ulm_box_index(extent, x, y, z)] == address(NULL, frame, (int[]){x, y, z});
    cr_expect(given == ulm_box_voxels(extent) && right == given, "block %zu, frame %zu", block,
              frame);
    seen->visits++;
}

Test(halos, every_block_sees_its_neighbours_voxels) {
    ulm_random random = {1};
    for (int trial = 0; trial < 25; trial++) {
        ulm_blocks blocks = {.count = 1}; /* from fewer than the ranks, to thinner than a halo */
        ULM_EACH_AXIS (k) {
            blocks.along[k] = 1 + (int)random_below(&random, trial < 5 ? 2 : 3);
            blocks.whole.size[k] = blocks.along[k] + (int)random_below(&random, 10);
            blocks.halo[k] = (int)random_below(&random, 5);
            blocks.count *= (size_t)blocks.along[k];
        }
        const size_t frames = 1 + random_below(&random, 60), count = 1 + random_below(&random, 70);
        g_auto(ulm_field) field = field_of(MPI_COMM_WORLD, &blocks, frames, address, NULL);
        inspection seen = {&blocks, 0};
        ulm_field_visit(&field, count, inspect, &seen);
        ulm_sum(MPI_COMM_WORLD, &seen.visits, 1);
        expect_near(seen.visits, (double)(blocks.count * MIN(count, frames)), 0);
    }
}
