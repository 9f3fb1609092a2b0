#include "restore/denoiser.h"

#include <string.h>

enum { SCALES = 4, FEATURES = 4 + 3 * SCALES, LANES = ULM_LANE_FRAMES, VOXELS_AT_ONCE = 256 };

static const ulm_layer layers[] = {{1, FEATURES, 32, false, 1},
                                   {1, 32, 16, false, 1},
                                   {1, 16, 16, true, 0.1F},
                                   {1, 3, 16, true, 0}};
ULM_EMBED(restorer_weights, "restore/denoiser.h5");
const ulm_model ulm_restorer_model = {
    layers, G_N_ELEMENTS(layers), {restorer_weights_start, restorer_weights_end}};

typedef struct {
    ulm_box box;
    size_t voxels;
    ulm_per_lane *features; /* (feature, voxel) */
} view;

/* An eighth of log2, within 0.011, read off the number's bits. */
static float rough_log(float value) {
    int32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (float)(bits - (127 << 23)) * 0x1p-26F;
}

static void take_logs(const ulm_per_lane *in, size_t count, ulm_per_lane *out) {
    for (size_t i = 0; i < count * LANES; i++)
        ((float *)out)[i] = rough_log(((const float *)in)[i]);
}

typedef enum { MEAN, LEAST, GREATEST } blend;

/* Blends into `out` the neighbours at a distance along one axis; past the faces, the nearest
 * voxels. */
static void blend_along(ulm_box box, int axis, int distance, blend how, const ulm_per_lane *in,
                        ulm_per_lane *out) {
    const size_t stride = ulm_box_index(box, axis == 0, axis == 1, axis == 2), run = stride * LANES;
    const int size = box.size[axis];
    for (size_t first = 0; first < ulm_box_voxels(box); first += stride * (size_t)size)
        for (int i = 0; i < size; i++) {
            const float *restrict before = in[first + stride * (size_t)MAX(i - distance, 0)].lane;
            const float *restrict after =
                in[first + stride * (size_t)MIN(i + distance, size - 1)].lane;
            const float *restrict here = in[first + stride * (size_t)i].lane;
            float *restrict to = out[first + stride * (size_t)i].lane;
            for (size_t k = 0; k < run && how == MEAN; k++)
                to[k] = (before[k] + here[k] + after[k]) / 3;
            for (size_t k = 0; k < run && how == LEAST; k++)
                to[k] = MIN(to[k], MIN(before[k], after[k]));
            for (size_t k = 0; k < run && how == GREATEST; k++)
                to[k] = MAX(to[k], MAX(before[k], after[k]));
        }
}

static void smooth(ulm_box box, int distance, ulm_per_lane *values, ulm_per_lane *scratch) {
    ULM_EACH_AXIS (k) {
        if (box.size[k] == 1)
            continue;
        blend_along(box, k, distance, MEAN, values, scratch);
        memcpy(values, scratch, ulm_box_voxels(box) * sizeof *values);
    }
}

static void extreme_around(ulm_box box, int distance, blend how, const ulm_per_lane *in,
                           ulm_per_lane *out) {
    for (size_t v = 0; v < ulm_box_voxels(box); v++)
        out[v] = ulm_in_all_lanes(how == LEAST ? INFINITY : -INFINITY);
    ULM_EACH_AXIS (k)
        if (box.size[k] > 1)
            blend_along(box, k, distance, how, in, out);
}

/* The voxel's log power, and its brightest neighbour's; and at each scale the log of the mean
 * power, the mean of the log, which ignores bright points, and the darkest side's log, which finds
 * edges. */
static view view_of(ulm_box box, ulm_per_lane noise, const ulm_lanes *images) {
    const size_t n = ulm_box_voxels(box);
    const view w = {box, n, ULM_BUFFER(ulm_per_lane, FEATURES * n)};
    g_autofree ulm_per_lane *power = ULM_BUFFER(ulm_per_lane, n),
                            *scratch = ULM_BUFFER(ulm_per_lane, n);
    ulm_per_lane *f = w.features;
    for (size_t v = 0; v < n; v++) {
        ULM_EACH_LANE (l)
            power[v].lane[l] =
                ulm_power(images[v].frame[l]) / (noise.lane[l] * noise.lane[l]) + 0.25F;
        f[3 * n + v] = ulm_in_all_lanes(box.size[0] > 1 && box.size[1] > 1 ? 0.5 : -0.5);
    }
    take_logs(power, n, f);
    extreme_around(box, 1, GREATEST, f, f + n);
    extreme_around(box, 2, GREATEST, f, f + 2 * n);
    for (size_t scale = 0; scale < SCALES; scale++) {
        ulm_per_lane *mean = f + (4 + 3 * scale) * n, *logs = mean + n;
        memcpy(logs, scale > 0 ? logs - 3 * n : f, n * sizeof *logs);
        smooth(box, MAX(1 << scale >> 1, 1), logs, scratch);
        smooth(box, MAX(1 << scale >> 1, 1), power, scratch);
        take_logs(power, n, mean);
        extreme_around(box, 1 << scale, LEAST, mean, logs + n);
    }
    return w;
}

/* The logits of the gains of some voxels, in channel 0 of (voxel, lane). */
static ulm_tensor logits_of(ulm_tape *tape, ulm_wiring wiring, const view *w, size_t first,
                            float *inputs) {
    for (size_t f = 0; f < FEATURES; f++)
        for (size_t i = 0; i < wiring.sources; i++)
            inputs[i * FEATURES + f] = ((const float *)&w->features[f * w->voxels + first])[i];
    ulm_tensor t = {wiring.sources, FEATURES, inputs};
    for (size_t layer = 0; layer + 1 < G_N_ELEMENTS(layers); layer++)
        t = ulm_convolve(tape, layer, wiring, t, NULL);
    return t;
}

static float gain_of(float logit) {
    return 1 / (1 + expf(-4 * CLAMP(logit, -10, 10)));
}

void ulm_denoise_images(const float *parameters, ulm_box box, ulm_per_lane noise,
                        ulm_lanes *images) {
    const view w = view_of(box, noise, images);
    g_autofree float *inputs = ULM_BUFFER(float, (size_t)VOXELS_AT_ONCE *LANES *FEATURES);
    for (size_t first = 0; first < w.voxels; first += VOXELS_AT_ONCE) {
        g_autoptr(ulm_tape) tape = ulm_tape_new(&ulm_restorer_model, parameters, NULL);
        const size_t rows = MIN(VOXELS_AT_ONCE, w.voxels - first) * LANES;
        const ulm_tensor logits =
            logits_of(tape, ulm_tape_own(tape, ulm_wire_kept(rows, NULL)), &w, first, inputs);
        for (size_t i = 0; i < rows; i++)
            ((float complex *)&images[first])[i] *= gain_of(logits.values[i * logits.channels]);
    }
    g_free(w.features);
}

double ulm_denoiser_loss(const float *parameters, ulm_box box, const ulm_lanes *noisy,
                         const ulm_lanes *clean, float *gradients) {
    const view w = view_of(box, ulm_in_all_lanes(1), noisy);
    const size_t rows = w.voxels * LANES;
    g_autofree float *inputs = ULM_BUFFER(float, rows *FEATURES);
    g_autoptr(ulm_tape) tape = ulm_tape_new(&ulm_restorer_model, parameters, gradients);
    const ulm_tensor logits =
        logits_of(tape, ulm_tape_own(tape, ulm_wire_kept(rows, NULL)), &w, 0, inputs);
    double loss = 0;
    for (size_t i = 0; i < rows; i++) {
        const float complex in = ((const float complex *)noisy)[i];
        const float gain = gain_of(logits.values[i * logits.channels]);
        const float complex error = gain * in - ((const float complex *)clean)[i];
        /* A weight that depends only on the input keeps the optimum, and bright voxels from ruling.
         */
        const float weight = 1 / (1 + ulm_power(in) / 30);
        loss += weight * ulm_power(error);
        logits.gradients[i * logits.channels] =
            weight * crealf(error * conjf(in)) * 8 * gain * (1 - gain) * 1e3F / (float)rows;
    }
    ulm_tape_backward(tape);
    g_free(w.features);
    return loss / (double)rows;
}
