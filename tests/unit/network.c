/* The network engine against dense arithmetic and finite differences, and the detector's reach. */
#include "localize/detector.h"
#include "localize/proposer.h"
#include "support/testing.h"
#include "train/loss.h"

enum { C = ULM_CHANNEL_GROUP, INPUTS = 5, EDGE = 7, FRAMES = 4 };

static GArray *random_sites(ulm_random *random) {
    GArray *keys = ULM_ARRAY(ulm_key);
    for (int i = 0; i < EDGE * EDGE * EDGE * FRAMES; i++)
        if (random_below(random, 5) < 2)
            g_array_append_vals(
                keys,
                &(ulm_key){ulm_key_of(i % EDGE, i / EDGE % EDGE, i / EDGE / EDGE % EDGE,
                                      i / EDGE / EDGE / EDGE)},
                1);
    return keys;
}

static float *random_floats(ulm_random *random, size_t count) {
    return (float *)random_values(random, (count + 1) / 2);
}

Test(network, convolves_as_a_dense_network_would_with_zeros_between_the_sites) {
    const int reach[4] = {1, 2, 1, 1};
    const ulm_model model = {&(ulm_layer){135, INPUTS, C, true, 1}, 1};
    ulm_random random = {1};
    g_autoptr(GArray) sites = random_sites(&random);
    g_autofree float *in = random_floats(&random, (size_t)sites->len * INPUTS);
    g_autofree float *weights = random_floats(&random, ulm_model_parameters(&model));
    g_autoptr(ulm_tape) tape = ulm_tape_new(&model, weights, NULL);
    const ulm_tensor out =
        ulm_convolve(tape, 0, ulm_tape_own(tape, ulm_wire_neighbours(sites, reach)),
                     (ulm_tensor){sites->len, INPUTS, in}, NULL);
    const ulm_key *keys = ULM_ITEMS(sites, ulm_key);
    for (size_t to = 0; to < sites->len; to++) {
        const size_t channel = to % C;
        double sum = weights[(size_t)135 * INPUTS * C + channel];
        for (size_t from = 0; from < sites->len; from++) {
            int tap = 0;
            bool near = true;
            for (int k = 3; k >= 0; k--) {
                const int offset = ulm_key_along(keys[from], k) - ulm_key_along(keys[to], k);
                near &= abs(offset) <= reach[k];
                tap = tap * (2 * reach[k] + 1) + offset + reach[k];
            }
            for (size_t i = 0; near && i < INPUTS; i++)
                sum += in[from * INPUTS + i] * weights[((size_t)tap * INPUTS + i) * C + channel];
        }
        expect_near(out.values[to * C + channel], sum, 1e-4);
    }
}

Test(network, gives_each_site_one_parent_at_half_the_resolution) {
    g_autoptr(GArray) sites = random_sites(&(ulm_random){2}), coarse = ULM_ARRAY(ulm_key);
    g_auto(ulm_wiring) w = ulm_wire_coarser(sites, coarse);
    cr_assert_eq(w.from->len, sites->len);
    for (guint i = 0; i < w.from->len; i++) {
        const ulm_key child = g_array_index(sites, ulm_key, g_array_index(w.from, uint32_t, i));
        const ulm_key parent = g_array_index(coarse, ulm_key, g_array_index(w.to, uint32_t, i));
        for (int k = 0; k < 4; k++)
            cr_assert_eq(ulm_key_along(parent, k), ulm_key_along(child, k) / (k < 3 ? 2 : 1));
    }
}

/* Along the gradient within each layer in turn, so that no layer's error can hide in another's. */
Test(network, gradients_match_finite_differences_in_every_layer) {
    const ulm_model *model = &ulm_detector_model;
    const size_t count = ulm_model_parameters(model);
    g_autofree float *start = g_new(float, count), *moved = g_new(float, count);
    g_autofree float *gradients = g_new0(float, count);
    ulm_random random = {3};
    ulm_model_randomize(model, &random, start);
    g_auto(ulm_clip) clip = {0};
    while (!clip.labels || clip.labels->len < 20 || clip.features.keys->len > 1500) {
        ulm_clip_clear(&clip);
        clip = ulm_random_clip(NULL, &random);
    }
    ulm_clip_loss(&clip, start, gradients);
    for (size_t layer = 0, first = 0; layer < model->n_layers; layer++) {
        const size_t end = ulm_model_parameters(&(ulm_model){model->layers, layer + 1});
        double squares = 0, losses[2];
        for (size_t i = first; i < end; i++)
            squares += ulm_square(gradients[i]);
        const double change = 0.01; /* of the loss, each way */
        for (int side = 0; side < 2; side++) {
            memcpy(moved, start, count * sizeof *moved);
            for (size_t i = first; i < end; i++)
                moved[i] += (float)((side ? change : -change) * gradients[i] / squares);
            losses[side] = ulm_clip_loss(&clip, moved, NULL).loss;
        }
        cr_expect(fabs((losses[1] - losses[0]) / (2 * change) - 1) < 0.02, "layer %zu: %g", layer,
                  (losses[1] - losses[0]) / (2 * change));
        first = end;
    }
}

enum { LENGTH = 64, WIDTH = 12, BUBBLES = 12, MOVIE = 8 };

static void bubble_at(int bubble, int frame, double at[3]) {
    at[ULM_X] = 3.3 + 4.9 * bubble + 0.2 * frame;
    at[ULM_Y] = 4.2 + bubble % 4;
    at[ULM_Z] = 4.6 + bubble % 3;
}

/* What the shipped network finds in the voxels from x = `low` on. */
static GArray *spots_from(int low) {
    const ulm_imaging imaging = {{.step_m = {1, 1, 1}, .size = {LENGTH, WIDTH, WIDTH}}, 2};
    g_auto(ulm_calibration) calibration = ulm_calibration_new(&imaging);
    ulm_psf_set_gaussian(&calibration.psf, (double[]){1.3, 1.3, 1.1});
    g_auto(ulm_weights) weights = {0};
    cr_assert_eq(ulm_weights_load(NULL, &ulm_detector_model, &weights, &(ulm_error){0}), ULM_OK);
    const ulm_box box = {{low, 0, 0}, {LENGTH - low, WIDTH, WIDTH}};
    const ulm_canvas canvas = ulm_canvas_for(box, box.size);
    const ulm_noise even = {ulm_cells_of(&imaging, (double[]){4, 4, 4}, 1),
                            .excess = (double[]){0}};
    g_auto(ulm_sites) sites = ulm_sites_new(canvas.length);
    g_autoptr(ulm_proposer) proposer = ulm_proposer_new(&weights, &calibration);
    GArray *spots = ULM_ARRAY(ulm_spot);
    for (int frame = 0; frame < MOVIE; frame++) {
        g_autofree float complex *volume = ULM_BUFFER(float complex, canvas.length);
        for (int b = 0; b < BUBBLES; b++) {
            double at[3];
            bubble_at(b, frame, at);
            ulm_psf_draw(&calibration.psf, calibration.psf.places, at,
                         (float complex)(20 * ulm_turn(0.37 * b)), 0, &canvas, volume);
        }
        ulm_sites_select(&sites, &canvas, volume, ULM_NETWORK_FLOOR);
        ulm_propose(proposer, &(ulm_frame){&calibration, &even, &sites, 20, .volume = volume},
                    frame + 1 == MOVIE, spots);
    }
    return spots;
}

Test(network, finds_each_bubble_and_heeds_nothing_past_its_halo) {
    const int cut = 21;
    g_autoptr(GArray) whole = spots_from(0), part = spots_from(cut);
    cr_assert_eq(whole->len, BUBBLES * MOVIE);
    for (guint i = 0; i < whole->len; i++) {
        const ulm_spot *spot = &g_array_index(whole, ulm_spot, i);
        double at[3], nearest = INFINITY;
        bubble_at((int)lround((spot->at[ULM_X] - 4) / 4.9), spot->frame, at);
        cr_expect_lt(ulm_distance(spot->at, at), 0.2);
        for (guint j = 0; j < part->len; j++)
            if (g_array_index(part, ulm_spot, j).frame == spot->frame)
                nearest =
                    fmin(nearest, ulm_distance(g_array_index(part, ulm_spot, j).at, spot->at));
        cr_expect(spot->at[ULM_X] < cut + ULM_DETECTOR_REACH || nearest < 1e-5);
    }
}
