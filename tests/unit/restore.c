/* The echo model against its own adjoint, and the learned solver's gradient against differences. */
#include "restore/basis.h"
#include "restore/denoiser.h"
#include "restore/unrolled.h"
#include "support/channels.h"

typedef struct {
    ulm_acquisition acquisition;
    ulm_compounding compounding;
    ulm_das das;
    ulm_echo_model model;
} bench;

static void bench_clear(bench *b) {
    ulm_echo_model_clear(&b->model);
    ulm_das_clear(&b->das);
    ulm_compounding_clear(&b->compounding);
    ulm_acquisition_clear(&b->acquisition);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(bench, bench_clear)

static void set_up(bench *b, bool planar) {
    b->acquisition = square_probe(4);
    const double step_m = WAVELENGTH / 3;
    const ulm_grid grid = {{-0.2 * MM, -0.1 * MM, 2 * MM},
                           {step_m, step_m, step_m},
                           {8, planar ? 1 : 4, planar ? 16 : 4}};
    const ulm_beamform_job job = plain_job(&b->acquisition, grid);
    b->compounding = ulm_compounding_new(&b->acquisition, &job.options.compounding);
    b->das = ulm_das_new(&job, &b->compounding, ulm_baseband_for_sums(&job, 30), 1);
    b->das.groups = 1;
    memset(b->das.heard, true, b->acquisition.n_elements - 1);
    ulm_pulse pulse = {.half_band_hz = ulm_half_band(&job)};
    for (int i = 0; i < ULM_SPECTRUM_POINTS; i++) /* off centre, so that its taps are complex */
        pulse.power[i] = exp(-ulm_square((i - 28) / 10.0));
    b->model = ulm_echo_model_new(&b->das, &pulse);
}

static ulm_lanes *noise_of(ulm_random *random, size_t count) {
    ulm_lanes *noise = ULM_BUFFER(ulm_lanes, count);
    ulm_lanes_draw_noise(random, count, noise);
    return noise;
}

Test(restore, the_adjoint_passes_the_inner_product_test) {
    ulm_random random = {1};
    for (int planar = 0; planar < 2; planar++) {
        g_auto(bench) b = {0};
        set_up(&b, planar);
        const size_t n = b.model.voxels, m = b.model.shot_samples;
        g_autofree ulm_lanes *x = noise_of(&random, n), *y = noise_of(&random, m),
                             *hx = noise_of(&random, m), *hy = noise_of(&random, n);
        ulm_model_echoes(&b.model, x, hx);
        ulm_model_adjoint(&b.model, y, hy);
        const ulm_per_lane energy = ulm_lanes_dot(hx, hx, m);
        ULM_EACH_LANE (l)
            expect_near(ulm_lanes_dot(hx, y, m).lane[l], ulm_lanes_dot(x, hy, n).lane[l],
                        1e-5 * energy.lane[l]);
        ulm_model_normal(&b.model, x, hy);
        ULM_EACH_LANE (l) {
            expect_near(ulm_lanes_dot(x, hy, n).lane[l], energy.lane[l], 2e-3 * energy.lane[l]);
            cr_expect(energy.lane[l] > 0.3 * (double)n, "the diagonal is about 1");
        }
    }
}

Test(restore, a_block_holds_the_columns_of_the_normal_matrix) {
    g_auto(bench) b = {0};
    set_up(&b, false);
    const size_t n = b.model.voxels, column = 11;
    g_autofree double complex *block = g_malloc0_n(n * n, sizeof *block);
    g_autofree ulm_lanes *x = ULM_BUFFER(ulm_lanes, n), *out = ULM_BUFFER(ulm_lanes, n);
    x[column].frame[0] = 1;
    ulm_model_block(&b.model, b.model.box, block);
    ulm_model_normal(&b.model, x, out);
    for (size_t row = column; row < n; row++)
        expect_near(cabs(block[column * n + row] - out[row].frame[0]), 0, 0.04);
}

Test(restore, the_patches_windows_add_up_to_one) {
    ulm_random random = {2};
    for (int trial = 0; trial < 12; trial++) {
        const ulm_box whole = {.size = {9 + (int)random_below(&random, 60), trial % 2 ? 1 : 7,
                                        20 + (int)random_below(&random, 50)}};
        const ulm_patches patches = ulm_patches_of(whole);
        g_autofree double *sums = g_new0(double, ulm_box_voxels(whole));
        g_autofree float *window = g_new(float, patches.voxels);
        for (size_t p = 0; p < patches.count; p++) {
            const ulm_box box = ulm_patch_box(&patches, p);
            ulm_patch_window(&patches, p, window);
            ULM_EACH_ROW (box, y, z)
                for (int x = box.low[0]; x < box.low[0] + box.size[0]; x++)
                    sums[ulm_box_index(whole, x, y, z)] +=
                        ulm_square(window[ulm_box_index(box, x, y, z)]);
        }
        double worst = 0;
        for (size_t v = 0; v < ulm_box_voxels(whole); v++)
            worst = fmax(worst, fabs(sums[v] - 1));
        expect_near(worst, 0, 1e-5);
    }
}

Test(restore, the_unrolled_solvers_gradient_is_its_slope) {
    g_auto(bench) b = {0};
    ulm_random random = {3};
    set_up(&b, true);
    const size_t n = b.model.voxels, count = ulm_model_parameters(&ulm_restorer_model);
    g_autofree ulm_lanes *truth = noise_of(&random, n), *data = ULM_BUFFER(ulm_lanes, n);
    g_autofree float *parameters = g_new0(float, count), *gradients = g_new0(float, count),
                     *unused = g_new0(float, count);
    ulm_model_normal(&b.model, truth, data);
    const ulm_problem problem = {&b.model, data, .parameters = parameters};
    ulm_unrolled_loss(&problem, truth, gradients);
    for (size_t i = count - 64 + 7; i < count; i += 16) {
        parameters[i] = 0.005F;
        const double above = ulm_unrolled_loss(&problem, truth, unused);
        parameters[i] = -0.005F;
        const double slope = (above - ulm_unrolled_loss(&problem, truth, unused)) / 0.01;
        parameters[i] = 0;
        expect_near(gradients[i], slope, 0.05 * fabs(slope) + 2e-5);
    }
}
