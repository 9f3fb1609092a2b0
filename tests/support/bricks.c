#include "support/bricks.h"

map_voxel *whole_map(ulm_map *map, MPI_Comm comm) {
    const ulm_box whole = ulm_grid_box(&map->grid);
    map_voxel *voxels = g_new0(map_voxel, ulm_box_voxels(whole));
    g_autofree ulm_brick *brick = g_new(ulm_brick, 1);
    for (bool found = true;
         ulm_map_next_brick(map, brick, &found, &(ulm_error){0}) == ULM_OK && found;) {
        const ulm_box box = {{brick->low[0], brick->low[1], brick->low[2]},
                             {ULM_BRICK_EDGE, ULM_BRICK_EDGE, ULM_BRICK_EDGE}};
        const ulm_box part = ulm_box_overlap(box, whole);
        ULM_EACH_ROW (part, y, z)
            for (int x = part.low[ULM_X]; x < part.low[ULM_X] + part.size[ULM_X]; x++) {
                const size_t i = ulm_box_index(box, x, y, z);
                const float *v = brick->velocity_m_s[i];
                voxels[ulm_box_index(whole, x, y, z)] =
                    (map_voxel){brick->density[i], brick->speed_m_s[i], {v[0], v[1], v[2]}};
            }
    }
    ulm_sum(comm, (double *)voxels, ulm_box_voxels(whole) * sizeof *voxels / sizeof(double));
    return voxels;
}
