/* Each localizer on one noiseless Gaussian spot. Positions are in voxels. */
#include "localize/search.h"
#include "support/testing.h"

enum { EDGE = 21 };

static const struct {
    const char *name;
    ulm_localizer *locate;
} localizers[] = {{"fit", ulm_locate_by_fit},
                  {"radial", ulm_locate_by_radial_symmetry},
                  {"centroid", ulm_locate_by_centroid},
                  {"gaussian", ulm_locate_by_gaussian},
                  {"correlation", ulm_locate_by_correlation}};

static const double round_spot[3] = {1, 1, 1};

typedef struct {
    double at[3];
    double complex amplitude;
} source;

/* The spots that would be reported. */
static GArray *locate(ulm_localizer *method, const double width[3], const source *sources,
                      size_t count) {
    const ulm_imaging imaging = {
        {.step_m = {0.1 * MM, 0.1 * MM, 0.1 * MM}, .size = {EDGE, EDGE, EDGE}}, WAVELENGTH};
    g_auto(ulm_calibration) calibration = ulm_calibration_new(&imaging);
    memcpy(calibration.optics.width, width, sizeof calibration.optics.width);
    ulm_psf_set_gaussian(&calibration.psf, width);

    const ulm_box box = ulm_grid_box(&imaging.grid);
    const ulm_canvas canvas = ulm_canvas_for(box, box.size);
    g_autofree float complex *volume = ULM_BUFFER(float complex, canvas.length);
    for (const source *s = sources; s < sources + count; s++)
        ULM_EACH_ROW (box, y, z)
            for (int x = 0; x < EDGE; x++) {
                const double apart =
                    ulm_separation(&calibration.optics, s->at, (double[]){x, y, z});
                volume[ulm_canvas_index(&canvas, x, y, z)] +=
                    (float complex)(s->amplitude * exp(-0.5 * apart));
            }

    g_auto(ulm_sites) sites = ulm_sites_new(canvas.length);
    ulm_sites_select(&sites, &canvas, volume, 12);
    ulm_sites_spread(&sites, volume);
    const ulm_noise even = {.cells = ulm_cells_of(&imaging, (double[]){4, 4, 4}, 1),
                            .excess = (double[]){0}};
    const ulm_frame frame = {.calibration = &calibration,
                             .noise = &even,
                             .sites = &sites,
                             .threshold = 20,
                             .side_lobes = 0.025F,
                             .unnoticed = 0.2F,
                             .volume = volume};
    GArray *spots = ULM_ARRAY(ulm_spot);
    method(&frame, spots);
    for (guint i = spots->len; i-- > 0;)
        if (!ulm_spot_is_ours(&g_array_index(spots, ulm_spot, i), box, &imaging.grid))
            g_array_remove_index(spots, i);
    return spots;
}

static void expect_found(const double width[3], double x, double y, double z, bool may_drop) {
    const source truth = {{x, y, z}, 60 + 80 * I};
    for (size_t m = 0; m < G_N_ELEMENTS(localizers); m++) {
        g_autoptr(GArray) spots = locate(localizers[m].locate, width, &truth, 1);
        cr_expect(spots->len == 1 || (may_drop && spots->len == 0),
                  "%s finds %u spots for (%g, %g, %g)", localizers[m].name, spots->len, x, y, z);
        for (guint i = 0; i < spots->len; i++)
            ULM_EACH_AXIS (k) {
                const double found = g_array_index(spots, ulm_spot, i).at[k];
                cr_expect(fabs(found - truth.at[k]) < 0.05, "%s finds %c = %g for %g",
                          localizers[m].name, 'x' + k, found, truth.at[k]);
            }
    }
}

Test(localizers, are_not_pulled_to_voxel_centres) {
    for (int tenths = 0; tenths < 10; tenths++)
        expect_found(round_spot, 10 + 0.1 * tenths, 10, 10, false);
}

Test(localizers, keep_the_axes_apart) {
    expect_found(round_spot, 10.3, 10, 10, false);
    expect_found(round_spot, 10, 10.3, 10, false);
    expect_found(round_spot, 10, 10, 10.3, false);
    expect_found(round_spot, 10.3, 10.4, 9.8, false);
}

Test(localizers, take_a_spot_that_is_not_round) {
    expect_found((double[]){1, 1, 1.5}, 10.2, 9.7, 10.4, false);
    expect_found((double[]){2.4, 1.4, 1}, 10.45, 9.55, 10.4, false);
}

Test(localizers, drop_or_refine_a_spot_on_the_border) {
    for (int tenths = 3; tenths < 25; tenths += 3) {
        expect_found(round_spot, 0.1 * tenths, 10, 10, true);
        expect_found(round_spot, 10, 10, EDGE - 1 - 0.1 * tenths, true);
    }
}

Test(localizers, report_tied_maxima_once) {
    expect_found(round_spot, 10.5, 10, 10, false);
    expect_found(round_spot, 10.5, 10.5, 10.5, false);
}

Test(localizers, the_fit_separates_a_pair_with_one_peak) {
    const source pair[] = {{{9.3, 10, 10}, 100}, {{10.8, 10.2, 10}, 80 * I}};
    g_autoptr(GArray) spots = locate(ulm_locate_by_fit, round_spot, pair, 2);
    cr_assert_eq(spots->len, 2);
    const ulm_spot *found = ULM_ITEMS(spots, ulm_spot);
    const int left = found[0].at[ULM_X] > found[1].at[ULM_X];
    expect_near(ulm_distance(found[left].at, pair[0].at), 0, 0.05);
    expect_near(ulm_distance(found[1 - left].at, pair[1].at), 0, 0.05);
}
