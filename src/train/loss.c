/* The sites' guesses sum to a density of bubbles, and the loss is the negative log likelihood of
 * the true ones as a Poisson process of that density. No bubble is assigned to a site, so nothing
 * special happens at a voxel's border, or where two bubbles share one. */
#include "train/loss.h"

#include "base/points.h"
#include "localize/detector.h"

static const float near_voxels = 1.2F; /* the gate should pass the sites this close to a bubble */
static const double least_density = 1e-5, gate_weight = 0.3, level_weight = 0.2;

/* A tensor's rows, and their sites. */
typedef struct {
    const GArray *keys;
    ulm_tensor tensor;
} answers;

static float squared_distance(ulm_key key, const ulm_label *label) {
    float sum = 0;
    ULM_EACH_AXIS (k) {
        const float apart = (float)ulm_key_along(key, k) - label->at[k];
        sum += apart * apart;
    }
    return sum;
}

static void list_near(const GArray *keys, const ulm_label *label, float voxels, GArray *near) {
    const int z = (int)label->at[ULM_Z], reach = (int)voxels + 1;
    const ulm_key last = ulm_key_of(0, 0, z + reach + 1, label->frame);
    g_array_set_size(near, 0);
    for (size_t i = ulm_first_site_from(keys, ulm_key_of(0, 0, z - reach, label->frame));
         i < keys->len && g_array_index(keys, ulm_key, i) < last; i++)
        if (squared_distance(g_array_index(keys, ulm_key, i), label) < voxels * voxels)
            g_array_append_val(near, i);
}

static double gate_loss(const ulm_clip *clip, ulm_tensor gates) {
    g_autofree bool *wanted = g_new0(bool, gates.sites + 1);
    g_autoptr(GArray) near = ULM_ARRAY(size_t);
    for (guint b = 0; b < clip->labels->len; b++) {
        list_near(clip->features.keys, &g_array_index(clip->labels, ulm_label, b), near_voxels,
                  near);
        for (guint i = 0; i < near->len; i++)
            wanted[g_array_index(near, size_t, i)] = true;
    }
    double loss = 0;
    for (size_t i = 0; i < gates.sites; i++) {
        const float sign = wanted[i] ? -1 : 1, odds = sign * gates.values[i * gates.channels];
        const float wrong = expf(CLAMP(odds, -30, 30));
        loss += gate_weight * log1pf(wrong);
        if (gates.gradients)
            gates.gradients[i * gates.channels] = (float)gate_weight * sign * wrong / (1 + wrong);
    }
    return loss;
}

static ulm_guess guess_at(const answers *a, size_t site) {
    return ulm_guess_of(g_array_index(a->keys, ulm_key, site),
                        a->tensor.values + site * a->tensor.channels);
}

/* The brightness counts as a fourth, less important coordinate. */
static double density(const ulm_guess *g, const ulm_label *label, bool flat) {
    double exponent = level_weight * ulm_square(g->log2_power - label->log2_power), volume = 1;
    ULM_EACH_AXIS (k)
        if (k != ULM_Y || !flat) {
            exponent += ulm_square((label->at[k] - g->at[k]) / g->error[k]);
            volume *= sqrt(2 * M_PI) * g->error[k];
        }
    return g->probability * exp(-0.5 * fmin(exponent, 80)) / volume;
}

/* The slopes follow ulm_guess_of(). */
static void blame(const ulm_guess *g, const ulm_label *label, bool flat, float share, float *row) {
    row[ULM_ODDS] -= share * (1 - g->probability);
    row[ULM_LEVEL] += share * 2 * (float)level_weight * (g->log2_power - label->log2_power);
    ULM_EACH_AXIS (k)
        if (k != ULM_Y || !flat) {
            const float miss = (label->at[k] - g->at[k]) / g->error[k];
            row[ULM_OFFSET + k] -= share * 0.5F * miss / g->error[k];
            row[ULM_DOUBT + k] += share * (1 - miss * miss) * (1 - ULM_LEAST_DOUBT / g->error[k]);
        }
}

static double bubble_loss(const answers *a, const ulm_label *label, bool flat, const GArray *near) {
    const size_t *sites = ULM_ITEMS(near, size_t);
    double total = least_density;
    for (guint i = 0; i < near->len; i++) {
        const ulm_guess g = guess_at(a, sites[i]);
        total += density(&g, label, flat);
    }
    for (guint i = 0; a->tensor.gradients && i < near->len; i++) {
        const ulm_guess g = guess_at(a, sites[i]);
        blame(&g, label, flat, (float)(density(&g, label, flat) / total),
              a->tensor.gradients + sites[i] * a->tensor.channels);
    }
    return -log(total);
}

ulm_tally ulm_clip_loss(const ulm_clip *clip, const float *parameters, float *gradients) {
    g_autoptr(ulm_tape) tape = ulm_tape_new(&ulm_detector_model, parameters, gradients);
    g_autoptr(GArray) keys = ULM_ARRAY(ulm_key), near = ULM_ARRAY(size_t);
    const ulm_pruned pruned = ulm_detector_front(tape, &clip->features, keys);
    const answers a = {keys, ulm_detector_back(tape, keys, pruned.kept)};
    double loss = gate_loss(clip, pruned.gates);
    for (size_t i = 0; i < keys->len; i++) {
        const float expected = guess_at(&a, i).probability;
        loss += expected;
        if (gradients)
            a.tensor.gradients[i * a.tensor.channels + ULM_ODDS] = expected * (1 - expected);
    }
    for (guint b = 0; b < clip->labels->len; b++) {
        const ulm_label *label = &g_array_index(clip->labels, ulm_label, b);
        list_near(keys, label, 2.5F, near);
        loss += bubble_loss(&a, label, clip->flat, near);
    }
    if (gradients)
        ulm_tape_backward(tape);
    return (ulm_tally){loss, clip->labels->len, clip->features.keys->len, keys->len};
}
