#include "sweep/learned.h"

#include "base/numeric.h"

#include <string.h>

enum { PEAK_FEATURE = 9, OUTPUTS = 16 };

static const ulm_layer layers[] = {
    {1, ULM_SIGHTING_FEATURES, 48, false, 1}, {1, 48, 32, false, 1}, {1, 32, OUTPUTS, true, 0.1F}};

ULM_EMBED(sweep_weights, "sweep/learned.h5");
const ulm_model ulm_sweep_model = {
    layers, G_N_ELEMENTS(layers), {sweep_weights_start, sweep_weights_end}};

/* Eleven features. A link that is missing has none. */
static float *add_volume(const ulm_frame_link *link, size_t patch, float *to) {
    const ulm_sighting *seen = link ? &link->sightings[patch] : NULL;
    if (seen && !isnan(seen->peak)) {
        for (int i = 0; i < 9; i++)
            to[i] = 3 * (seen->volume[i] - 0.7F * seen->peak);
        to[PEAK_FEATURE] = 3 * (seen->peak - 0.6F);
        to[10] = 1;
    }
    return to + 11;
}

/* Five features. */
static float *add_traits(const ulm_speckle_traits *t, float *to) {
    const float values[] = {10 * (t->contrast - 0.4F), 2 * (t->skew - 0.4F),
                            4 * fminf(t->patchiness, 1), 8 * (t->grain[0] - 0.8F),
                            8 * (t->grain[1] - 0.8F)};
    memcpy(to, values, sizeof values);
    return to + G_N_ELEMENTS(values);
}

/* Nothing comes from other patches: leaning on them would flatten the probe's tilts. */
void ulm_learned_features(const ulm_links *links, const ulm_frame_link *link, float *features) {
    const ulm_speckle *s = links->speckle;
    const ulm_frame_link *one = ulm_link_back(links, link->later, 1);
    const ulm_frame_link *two = ulm_link_back(links, link->later, 2);
    const ulm_speckle_traits *earlier = s->traits + link->earlier * s->n_patches;
    const ulm_speckle_traits *later = s->traits + link->later * s->n_patches;
    memset(features, 0, s->n_patches * ULM_SIGHTING_FEATURES * sizeof *features);
    for (size_t p = 0; p < s->n_patches; p++) {
        const ulm_sighting *seen = &link->sightings[p];
        float *const start = features + p * ULM_SIGHTING_FEATURES, *to = start;
        if (isnan(seen->peak))
            continue;
        to = add_volume(two, p, add_volume(one, p, add_volume(link, p, to)));
        to = add_traits(&earlier[p], add_traits(&later[p], to));
        *to++ = 3 * sqrtf(seen->noise);
        *to++ = 6 * seen->peak * expm1f(seen->noise);
        for (int k = 0; k < 2; k++)
            *to++ = 3 * fabsf(seen->shift[k] - roundf(seen->shift[k]));
        for (float *f = start; f < to; f++)
            *f = isfinite(*f) ? *f : 0;
    }
}

static ulm_tensor forward(ulm_tape *tape, const float *features, size_t patches) {
    const ulm_wiring each = ulm_tape_own(tape, ulm_wire_kept(patches, NULL));
    ulm_tensor tensor = {patches, ULM_SIGHTING_FEATURES, (float *)features};
    for (size_t l = 0; l < G_N_ELEMENTS(layers); l++)
        tensor = ulm_convolve(tape, l, each, tensor, NULL);
    return tensor;
}

static const float output_unit = 0.2F, least_variance = 0.001F;

/* The network corrects the peak. */
static float likeness_of(const float *features, const float *outputs) {
    return features[PEAK_FEATURE] / 3 + 0.6F + output_unit * outputs[0];
}

static float doubt_of(const float *outputs) {
    return 0.005F * expf(CLAMP(outputs[1], -6, 6));
}

void ulm_learned_judge(const ulm_links *links, size_t first, const float *parameters) {
    const size_t patches = links->speckle->n_patches;
    g_autofree float *features = g_new(float, patches *ULM_SIGHTING_FEATURES);
    for (size_t i = first; parameters && i < links->all->len; i++) {
        const ulm_frame_link *link = ulm_link_at(links, i);
        g_autoptr(ulm_tape) tape = ulm_tape_new(&ulm_sweep_model, parameters, NULL);
        ulm_learned_features(links, link, features);
        const float *out = forward(tape, features, patches).values;
        for (size_t p = 0; p < patches; p++) {
            ulm_sighting *seen = &link->sightings[p];
            if (isnan(seen->peak))
                continue;
            seen->likeness = likeness_of(features + p * ULM_SIGHTING_FEATURES, out + p * OUTPUTS);
            seen->doubt = doubt_of(out + p * OUTPUTS);
        }
    }
}

/* Each patch's Gaussian likelihood, and the error that they share, which is what makes drift. */
double ulm_learned_loss(const float *features, const float *targets, size_t patches,
                        const float *parameters, float *gradients) {
    const float shared_weight = 4;
    g_autoptr(ulm_tape) tape = ulm_tape_new(&ulm_sweep_model, parameters, gradients);
    const ulm_tensor out = forward(tape, features, patches);
    float loss = 0, shared = 0, weights = 1e-9F, count = 1e-9F;
    for (int pass = 0; pass < 2; pass++)
        for (size_t p = 0; p < patches; p++) {
            if (isnan(targets[p]))
                continue;
            const float *o = out.values + p * OUTPUTS, weight = 1 / (doubt_of(o) + least_variance);
            const float miss = likeness_of(features + p * ULM_SIGHTING_FEATURES, o) - targets[p];
            if (pass == 0) {
                loss += (weight * miss * miss - logf(weight * least_variance)) / 2;
                shared += weight * miss;
                weights += weight;
                count++;
                continue;
            }
            float *blame = out.gradients + p * OUTPUTS;
            blame[0] = output_unit * weight * (miss + shared_weight * shared / weights);
            blame[1] = weight * doubt_of(o) * (1 - weight * miss * miss) / 2;
        }
    ulm_tape_backward(tape);
    return (loss + shared_weight * shared * shared / weights / 2) / count;
}
