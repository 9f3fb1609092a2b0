#include "support/bricks.h"

TestSuite(shared_map, WITH_MPI);

static const ulm_grid grid = {{0, 0, 0}, {0.02 * MM, 0.02 * MM, 0.02 * MM}, {50, 33, 17}};

static map_voxel *draw_share(MPI_Comm comm, uint64_t split, size_t voxels_in_memory) {
    g_auto(ulm_map) map = ulm_map_new(&grid, g_get_tmp_dir(), voxels_in_memory);
    for (int64_t track = 0; track < 300; track++) {
        ulm_random path = {(uint64_t)track}, dealer = ulm_random_stream(split, (uint64_t)track);
        /* In split 0 the first rank draws everything. */
        const int drawer = split ? (int)random_below(&dealer, (size_t)ulm_ranks(comm)) : 0;
        g_autoptr(GArray) rows =
            g_array_set_size(ULM_ARRAY(ulm_track_row), drawer == ulm_rank(comm) ? 4 : 0);
        for (guint i = 0; i < rows->len; i++)
            ULM_EACH_AXIS (k) {
                g_array_index(rows, ulm_track_row, i).position_m[k] =
                    ulm_uniform(&path, -0.1, 1.1) * MM;
                g_array_index(rows, ulm_track_row, i).velocity_m_s[k] = 0.02 * ulm_normal(&path);
            }
        cr_expect_eq(ulm_map_draw(&map, comm, rows, &(ulm_error){0}), ULM_OK);
    }
    return whole_map(&map, comm);
}

Test(shared_map, is_the_same_to_the_bit_on_any_split_and_on_disk) {
    g_autofree map_voxel *alone = draw_share(MPI_COMM_SELF, 0, ULM_MAP_VOXELS_IN_MEMORY);
    for (uint64_t split = 0; split < 4; split++) {
        g_autofree map_voxel *shared = draw_share(MPI_COMM_WORLD, split, (size_t)100 << 3 * split);
        double crossings = 0, difference = 0;
        for (size_t i = 0; i < ulm_box_voxels(ulm_grid_box(&grid)); i++) {
            crossings += shared[i].density;
            difference += fabs(shared[i].density - alone[i].density) +
                          fabs(shared[i].speed_m_s - alone[i].speed_m_s) +
                          ulm_distance(shared[i].velocity_m_s, alone[i].velocity_m_s);
        }
        cr_expect_gt(crossings, 5000);
        expect_near(difference, 0, 0);
    }
}
