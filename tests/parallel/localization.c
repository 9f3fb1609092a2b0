/* Calibration and localization together, on voxels that are not cubes, with a carrier, and noise
 * that grows with depth. */
#include "localize/localize.h"
#include "support/fields.h"

TestSuite(localization, WITH_MPI);

enum { FRAMES = 40, BUBBLES = 3 };

static const ulm_imaging imaging = {
    {{-1 * MM, 2 * MM, 5 * MM}, {0.1 * MM, 0.12 * MM, 0.07 * MM}, {18, 24, 42}}, WAVELENGTH};

/* Within two voxels of the border between the blocks, at y = 11.5. */
static void bubble_at(size_t frame, int bubble, double at[3]) {
    ulm_random random = ulm_random_stream(frame, (uint64_t)bubble);
    at[ULM_X] = ulm_uniform(&random, 5, 12);
    at[ULM_Y] = ulm_uniform(&random, 9.5, 13.5);
    at[ULM_Z] = 7 + 13 * bubble + ulm_uniform(&random, 0, 2);
}

/* Noise has been through the same aperture as the echoes, so it is smooth across the beam. */
static double complex smooth_noise(size_t frame, const int voxel[3]) {
    const double taps[5] = {0.1, 0.45, 0.76, 0.45, 0.1};
    double complex sum = 0;
    for (int i = 0; i < 25; i++)
        sum += taps[i % 5] * taps[i / 5] *
               noise_at(frame, (int[]){voxel[0] + i % 5, voxel[1] + i / 5, voxel[2]});
    return sum;
}

static double complex scene(const void *context, size_t frame, const int voxel[3]) {
    (void)context;
    double complex sum = smooth_noise(frame, voxel);
    for (int bubble = 0; bubble < BUBBLES; bubble++) {
        double at[3];
        bubble_at(frame, bubble, at);
        const double apart = ulm_length((double[]){
            (voxel[0] - at[0]) / 1.4, (voxel[1] - at[1]) / 1.2, (voxel[2] - at[2]) / 1.5});
        if (apart < 6)
            sum += 40 * exp(-0.5 * apart * apart) * ulm_turn(0.71 * (voxel[2] - at[2]));
    }
    return sum * pow(2, voxel[ULM_Z] / 30.0);
}

static void expect_bubbles(const GArray *points, const char *method) {
    cr_expect_eq(points->len, FRAMES * BUBBLES, "%s finds %u", method, points->len);
    double squares = 0;
    for (guint i = 0; i < points->len; i++) {
        const ulm_point *point = &g_array_index(points, ulm_point, i);
        double at[3];
        bubble_at(i / BUBBLES, (int)(i % BUBBLES), at);
        ULM_EACH_AXIS (k)
            squares += ulm_square(point->position_m[k] - imaging.grid.origin_m[k] -
                                  at[k] * imaging.grid.step_m[k]);
    }
    const double rmse = sqrt(squares / points->len) / WAVELENGTH;
    cr_expect_lt(rmse, 0.05, "%s is off by %g wavelengths", method, rmse);
}

Test(localization, finds_each_bubble_once_across_blocks) {
    int halo[3];
    ulm_psf_reach(&imaging, halo);
    const ulm_blocks blocks = ulm_blocks_cut(&imaging.grid, halo);
    g_auto(ulm_field) field = field_of(MPI_COMM_WORLD, &blocks, FRAMES, scene, NULL);
    ulm_localize_options options = {.method = ULM_LOCALIZE_FIT, .min_snr_db = 15};
    g_auto(ulm_calibration) calibration = ulm_calibrate(&field, &imaging, &options);
    cr_expect_gt(blocks.count, 1);
    for (; options.method <= ULM_LOCALIZE_CORRELATION; options.method++) {
        g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
        g_autoptr(GArray) spots = ULM_ARRAY(ulm_spot);
        g_auto(ulm_finder) finder = {0};
        ulm_finder_start(&finder, &field, &calibration, &options);
        ulm_find_spots(&finder, NULL, spots);
        ulm_spots_to_points(&imaging, spots, points);
        ulm_gather(MPI_COMM_WORLD, points);
        g_array_sort(points, ulm_point_order);
        if (ulm_rank(MPI_COMM_WORLD) == 0)
            expect_bubbles(points, ulm_localize_choices[options.method]);
    }
}
