#include "support/bricks.h"

TestSuite(map, WITH_MPI);

static const ulm_grid grid = {{0, 0, 0}, {0.01 * MM, 0.02 * MM, 0.03 * MM}, {40, 5, 6}};

static void add_row(GArray *rows, int64_t track, double x_mm, double y_mm, double z_mm,
                    double vx_mm_s) {
    const ulm_track_row row = {track, .position_m = {x_mm * MM, y_mm * MM, z_mm * MM},
                               .velocity_m_s = {vx_mm_s * MM}};
    g_array_append_val(rows, row);
}

static map_voxel *drawn(const GArray *rows) {
    g_auto(ulm_map) map = ulm_map_new(&grid, g_get_tmp_dir(), ULM_MAP_VOXELS_IN_MEMORY);
    cr_expect_eq(ulm_map_draw(&map, MPI_COMM_SELF, rows, &(ulm_error){0}), ULM_OK);
    return whole_map(&map, MPI_COMM_SELF);
}

static double crossings(const map_voxel *voxels) {
    double sum = 0;
    for (size_t i = 0; i < ulm_box_voxels(ulm_grid_box(&grid)); i++)
        sum += voxels[i].density;
    return sum;
}

Test(map, averages_speed_and_velocity_over_tracks) {
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    const double velocities_mm_s[] = {12, 14, 16, -18};
    for (int track = 0; track < 4; track++) {
        add_row(rows, track, 0, 0, 0, velocities_mm_s[track]);
        add_row(rows, track, 0.05, 0, 0, velocities_mm_s[track]);
    }
    g_autofree map_voxel *voxels = drawn(rows);
    expect_near(voxels[2].density, 4, 0);
    expect_near(voxels[2].speed_m_s, 15 * MM, 1e-8);
    expect_near(voxels[2].velocity_m_s[ULM_X], 6 * MM, 1e-8);
}

Test(map, the_origin_is_the_first_voxels_centre) {
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    add_row(rows, 0, 0.004, 0, 0, 1);
    add_row(rows, 1, 0.026, 0, 0, 1);
    add_row(rows, 2, -0.008, 0, 0, 1);
    g_autofree map_voxel *voxels = drawn(rows);
    cr_expect(voxels[0].density == 1 && voxels[3].density == 1 && crossings(voxels) == 2);
}

Test(map, counts_past_16_bits) {
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    for (int track = 0; track < 70000; track++)
        add_row(rows, track, 0, 0, 0, 5000);
    g_autofree map_voxel *voxels = drawn(rows);
    expect_near(voxels[0].density, 70000, 0);
    expect_near(voxels[0].speed_m_s, 5, 1e-6);
}

Test(map, each_axis_has_its_own_step) {
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    add_row(rows, 0, 0.01, 0.04, 0.09, 1);
    g_autofree map_voxel *voxels = drawn(rows);
    cr_expect(voxels[(3 * 5 + 2) * 40 + 1].density == 1 && crossings(voxels) == 1);
}

Test(map, a_track_counts_once_in_every_voxel_on_its_way) {
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    add_row(rows, 0, -0.1, 0, 0, 1);
    add_row(rows, 0, 0.6, 0, 0, 1);
    add_row(rows, 0, 0.1, 0, 0, 1);
    g_autofree map_voxel *voxels = drawn(rows);
    for (int x = 0; x < 40; x++)
        expect_near(voxels[x].density, 1, 0);
    expect_near(crossings(voxels), 40, 0);
}

Test(map, a_slanted_track_skips_no_voxel) {
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    add_row(rows, 0, 0.331, 0.001, 0.152, 1);
    add_row(rows, 0, 0.002, 0.083, 0.001, 1);
    g_autofree map_voxel *voxels = drawn(rows);
    expect_near(crossings(voxels), 1 + 33 + 4 + 5, 0); /* one more for each face crossed */
}
