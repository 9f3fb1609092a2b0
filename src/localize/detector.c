#include "localize/detector.h"

#include "base/points.h"

enum { C = ULM_DETECTOR_CHANNELS, FEW = ULM_CHANNEL_GROUP };

// clang-format off
enum { STEM, MIX, GATE, PRUNE, SPACE_1, TIME_1, SPACE_2, DOWN, COARSE_1, COARSE_2, UP, TIME_2,
       SPACE_3, SPACE_4, HEAD, ANSWER };
// clang-format on

static const ulm_layer layers[] = {
    [STEM] = {1, ULM_FEATURES, C, false, 1},
    [MIX] = {1, C, C, false, 1},
    [GATE] = {1, C, FEW, true, 0.1F},
    [PRUNE] = {1, C, C, false, 1},
    [SPACE_1] = {27, C, C, false, 0.5F},
    [TIME_1] = {5, C, C, false, 0.3F},
    [SPACE_2] = {27, C, C, false, 0.3F},
    [DOWN] = {8, C, C, false, 1},
    [COARSE_1] = {27, C, C, false, 0.5F},
    [COARSE_2] = {27, C, C, false, 0.3F},
    [UP] = {8, C, C, false, 0.5F},
    [TIME_2] = {3, C, C, false, 0.3F},
    [SPACE_3] = {27, C, C, false, 0.3F},
    [SPACE_4] = {27, C, C, false, 0.3F},
    [HEAD] = {1, C, 2 * (size_t)C, false, 1},
    [ANSWER] = {1, 2 * (size_t)C, FEW, true, 0.05F},
};

ULM_EMBED(detector_weights, "localize/detector.h5");
const ulm_model ulm_detector_model = {
    layers, G_N_ELEMENTS(layers), {detector_weights_start, detector_weights_end}};

double ulm_detector_dense_bytes(void) {
    double channels = ULM_FEATURES;
    for (size_t l = 0; l < G_N_ELEMENTS(layers); l++)
        channels += (double)layers[l].outputs / (l >= DOWN && l < UP ? 8 : 1);
    return channels * sizeof(float);
}

ulm_pruned ulm_detector_front(ulm_tape *tape, const ulm_site_rows *features, GArray *kept_keys) {
    const float least_odds = -2.5F;
    const size_t sites = features->keys->len;
    const ulm_wiring each = ulm_tape_own(tape, ulm_wire_kept(sites, NULL));
    ulm_tensor t = ulm_convolve(tape, STEM, each, ulm_site_rows_tensor(features), NULL);
    t = ulm_convolve(tape, MIX, each, t, NULL);
    const ulm_tensor gates = ulm_convolve(tape, GATE, each, t, NULL);
    g_autofree bool *keep = g_new(bool, sites + 1);
    for (size_t i = 0; i < sites; i++) {
        keep[i] = gates.values[i * gates.channels] > least_odds;
        if (keep[i])
            g_array_append_val(kept_keys, g_array_index(features->keys, ulm_key, i));
    }
    const ulm_wiring kept = ulm_tape_own(tape, ulm_wire_kept(sites, keep));
    return (ulm_pruned){gates, ulm_convolve(tape, PRUNE, kept, t, NULL)};
}

static ulm_tensor residual(ulm_tape *tape, size_t layer, ulm_wiring wiring, ulm_tensor in) {
    return ulm_convolve(tape, layer, wiring, in, &in);
}

static ulm_wiring neighbours(ulm_tape *tape, const GArray *keys, int voxels, int frames) {
    return ulm_tape_own(tape, ulm_wire_neighbours(keys, (int[]){voxels, voxels, voxels, frames}));
}

ulm_tensor ulm_detector_back(ulm_tape *tape, const GArray *keys, ulm_tensor kept) {
    g_autoptr(GArray) coarse_keys = ULM_ARRAY(ulm_key);
    const ulm_wiring down = ulm_tape_own(tape, ulm_wire_coarser(keys, coarse_keys));
    const ulm_wiring space = neighbours(tape, keys, 1, 0),
                     wide = neighbours(tape, coarse_keys, 1, 0);
    const ulm_wiring each = ulm_tape_own(tape, ulm_wire_kept(keys->len, NULL));

    ulm_tensor t = residual(tape, SPACE_1, space, kept);
    t = residual(tape, TIME_1, neighbours(tape, keys, 0, 2), t);
    t = residual(tape, SPACE_2, space, t);
    ulm_tensor coarse = ulm_convolve(tape, DOWN, down, t, NULL);
    coarse = residual(tape, COARSE_1, wide, coarse);
    coarse = residual(tape, COARSE_2, wide, coarse);
    t = ulm_convolve(tape, UP, ulm_wiring_reversed(&down), coarse, &t);
    t = residual(tape, TIME_2, neighbours(tape, keys, 0, 1), t);
    t = residual(tape, SPACE_3, space, t);
    t = residual(tape, SPACE_4, space, t);
    return ulm_convolve(tape, ANSWER, each, ulm_convolve(tape, HEAD, each, t, NULL), NULL);
}

/* The constants make an answer of zeros a fair first guess. */
ulm_guess ulm_guess_of(ulm_key key, const float *answer) {
    ulm_guess guess = {.probability = 1 / (1 + expf(CLAMP(2.5F - answer[ULM_ODDS], -30, 30))),
                       .log2_power = 7 + 2 * answer[ULM_LEVEL]};
    ULM_EACH_AXIS (k) {
        guess.at[k] = (float)ulm_key_along(key, k) + 0.5F * answer[ULM_OFFSET + k];
        guess.error[k] = ULM_LEAST_DOUBT + 0.5F * expf(CLAMP(answer[ULM_DOUBT + k], -10, 2));
    }
    return guess;
}
