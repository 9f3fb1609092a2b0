#include "atlas/atlas.h"
#include "storage/nifti.h"
#include "support/testing.h"

#include <string.h>

enum { EDGE = 10, FAR_LABEL = 614454277 };

/* Millimetre voxels from the origin on. Label 7 has x under 2.5 mm, FAR_LABEL has x over 4.5. */
static char *label_image(void) {
    struct __attribute__((packed)) {
        ulm_nifti1_header header;
        int32_t labels[EDGE * EDGE * EDGE];
    } file = {{348, .dim = {3, EDGE, EDGE, EDGE}, .datatype = 8, .pixdim = {1, 1, 1, 1},
               .data_offset = 352, .magic = "n+1"}};
    for (int i = 0; i < EDGE * EDGE * EDGE; i++)
        file.labels[i] = i % EDGE < 3 ? 7 : i % EDGE > 4 ? FAR_LABEL : 0;
    return scratch_file(&file, sizeof file);
}

static const ulm_grid cube = {{1.05 * MM, 1.05 * MM, 1.05 * MM}, {1e-4, 1e-4, 1e-4}, {50, 50, 50}};

static ulm_status load(const ulm_grid *grid, const char *names, ulm_atlas *atlas, ulm_error *err) {
    g_autofree char *image = label_image(), *list = scratch_file(names, strlen(names));
    const ulm_atlas_options options = {(char *[]){image, NULL}, (char *[]){list, NULL},
                                       .probe_mm = {NAN}};
    const ulm_status status = ulm_atlas_load(&options, grid, atlas, err);
    remove(image), remove(list);
    return status;
}

Test(atlas, finds_names_and_measures_regions) {
    const char *const files[] = {
        ("# IDX -R- -G- -B- -A-- VIS MSH LABEL\n####\n0 0 0 0 0 0 0 \"Clear Label\"\n"
         "  7  255 0 0  1 1 1  \"Area-1\"\n614454277 0 9 0 0.5 1 1 \"Far\"\n"),
        "#No. Label Name: R G B A\n\n0 Unknown 0 0 0 0\n7   Area-1  1 2 3 0\n614454277 Far 4 5 6 0",
        "name;acronym;id\nFar;F;614454277\nArea-1;A;7\n", "label,name\n7,Area-1\n614454277,Far\n",
        "7,Area-1\n614454277,Far\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_auto(ulm_atlas) atlas = {0};
        ulm_error err;
        cr_assert_eq(load(&cube, files[i], &atlas, &err), ULM_OK, "%s", err.text);
        cr_assert_eq(atlas.n_regions, 2);
        cr_expect_str_eq(atlas.regions[0].name, "Area-1");
        cr_expect_str_eq(atlas.regions[1].name, "Far");
        expect_near(atlas.regions[0].volume_m3 * 1e9, 1.5 * 25, 1e-6);
        expect_near(atlas.regions[1].volume_m3 * 1e9, 1.5 * 25, 1e-6);
        const double x_mm[] = {2.49, 2.51, 4.51, -5, NAN}, wanted[] = {0, -1, 1, -1, -1};
        for (size_t k = 0; k < G_N_ELEMENTS(x_mm); k++)
            expect_near(ulm_atlas_region_at(&atlas, (double[]){x_mm[k] * MM, 2 * MM, 2 * MM}),
                        wanted[k], 0);
    }
}

Test(atlas, measures_a_whole_brain_from_a_sample) {
    const ulm_grid fine = {{0, 0, 0}, {4e-6, 4e-6, 4e-6}, {1500, 1500, 1500}};
    g_auto(ulm_atlas) atlas = {0};
    cr_assert_eq(load(&fine, "7,a", &atlas, &(ulm_error){0}), ULM_OK);
    expect_near(atlas.regions[0].volume_m3 * 1e9, 2.5 * 36, 0.2);
}

Test(atlas, says_where_an_image_and_a_result_lie_that_do_not_meet) {
    ulm_grid away = cube;
    away.origin_m[ULM_Y] += 20 * MM;
    g_auto(ulm_atlas) atlas = {0};
    ulm_error err;
    cr_assert_eq(load(&away, "7,a", &atlas, &err), ULM_EINPUT);
    cr_expect(strstr(err.text, "y -0.5 to 9.5") && strstr(err.text, "y 21 to 26"), "%s", err.text);
}

static ulm_status place_by(const char *text, bool landmarks, ulm_placement *found, ulm_error *err) {
    g_autofree char *path = scratch_file(text, strlen(text));
    char *paths[] = {path, NULL};
    ulm_atlas_options options = {.probe_mm = {NAN}};
    *(landmarks ? &options.landmarks_path : &options.affine_path) = paths;
    const ulm_status status = ulm_place(&options, found, err);
    remove(path);
    return status;
}

static void expect_map(const ulm_affine *found, const ulm_affine *wanted) {
    for (int i = 0; i < 12; i++)
        expect_near(found->rows[i / 4][i % 4], wanted->rows[i / 4][i % 4], 1e-6);
}

Test(atlas, places_by_orientation_or_by_matrix) {
    const ulm_affine wanted = {{{0, -1, 0, 1}, {-1, 0, 0, 2}, {0, 0, -1, 3.5}}};
    ulm_atlas_options options = {.orientation = (char *[]){"pLI", NULL}, .probe_mm = {1, 2, 3.5}};
    ulm_placement found;
    ulm_error err;
    cr_assert_eq(ulm_place(&options, &found, &err), ULM_OK);
    expect_map(&found.to_world_mm, &wanted);
    cr_assert_eq(place_by("0 -1 0 1\n-1 0 0 2\n0 0 -1 3,5\n0 0 0 1", false, &found, &err), ULM_OK);
    expect_map(&found.to_world_mm, &wanted);
    cr_expect_eq(place_by("1 0 0 0\n0 1 0 0\n0 0 1 0\n4 5 6 1", false, &found, &err), ULM_EINPUT);
    cr_expect_eq(place_by("1 0 0 0\n1 0 0 0\n0 0 1 0", false, &found, &err), ULM_EINPUT);
    options.orientation[0] = "RLS";
    cr_expect_eq(ulm_place(&options, &found, &err), ULM_EINPUT);
}

Test(atlas, recovers_a_transform_from_landmarks) {
    ulm_random random = {3};
    for (int trial = 0; trial < 40; trial++) {
        const bool solid = trial % 2;
        const double angle = ulm_uniform(&random, -M_PI, M_PI), scale = ulm_uniform(&random, 1, 9);
        const double c = scale * cos(angle), s = scale * sin(angle);
        ulm_affine wanted = {{{0, 0, scale, 4}, {c, -s, 0, -2}, {s, c, 0, 1}}};
        wanted.rows[0][1] += solid * 0.3 * scale;
        g_autoptr(GString) text = g_string_new("x_um,y,z,Atlas X,atlas y,z_atlas\n");
        for (int i = 0; i < (solid ? 6 : 3); i++) {
            double from[3], to[3];
            ULM_EACH_AXIS (k)
                from[k] = (i % 3 == k) * (i < 3 ? 3 : -3) + ulm_uniform(&random, -1, 1);
            ulm_affine_apply(&wanted, from, to);
            g_string_append_printf(text, "%.9f,%.9f,%.9f,%.9f,%.9f,%.9f\n", 1e3 * from[0], from[1],
                                   from[2], to[0], to[1], to[2]);
        }
        ulm_placement found;
        ulm_error err;
        cr_assert_eq(place_by(text->str, true, &found, &err), ULM_OK, "%s", err.text);
        expect_map(&found.to_world_mm, &wanted);
        expect_near(found.misfit_m, 0, 1e-9);
    }
}

Test(atlas, gives_the_misfit_of_landmarks_and_refuses_a_line) {
    ulm_placement found;
    ulm_error err;
    /* A square whose corners are lifted and lowered in turn. */
    const char *saddle = "a 1 0 0 1 0 .1\nb 0 1 0 0 1 -.1\nc -1 0 0 -1 0 .1\nd 0 -1 0 0 -1 -.1";
    cr_assert_eq(place_by(saddle, true, &found, &err), ULM_OK, "%s", err.text);
    expect_near(found.misfit_m, 0.1 * MM, 1e-9);
    cr_expect_eq(place_by("0 0 0 0 0 0\n1 1 1 1 1 1\n2 2 2 2 2 2", true, &found, &err), ULM_EINPUT);
}
