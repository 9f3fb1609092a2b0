#include "network/tape.h"

#include "base/memory.h"
#include "base/points.h"
#include "kernels/kernels.h"

#include <string.h>

typedef struct {
    const ulm_layer *layer;
    size_t first_parameter;
    ulm_wiring wiring;
    ulm_tensor in, skip, out;
} step;

struct ulm_tape {
    const ulm_model *model;
    const float *parameters;
    float *gradients;
    GArray *steps, *wirings;
    size_t bytes;
};

static size_t weights_of(const ulm_layer *layer) {
    return layer->taps * layer->inputs * layer->outputs;
}

size_t ulm_model_parameters(const ulm_model *model) {
    size_t count = 0;
    for (size_t l = 0; l < model->n_layers; l++)
        count += weights_of(&model->layers[l]) + model->layers[l].outputs;
    return count;
}

void ulm_model_randomize(const ulm_model *model, ulm_random *random, float *parameters) {
    for (const ulm_layer *l = model->layers; l < model->layers + model->n_layers; l++) {
        const double spread = l->first_scale * sqrt(2.0 / (double)(l->taps * l->inputs));
        for (size_t i = 0; i < weights_of(l) + l->outputs; i++)
            *parameters++ = i < weights_of(l) ? (float)(spread * ulm_normal(random)) : 0;
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): written by the backward pass
ulm_tape *ulm_tape_new(const ulm_model *model, const float *parameters, float *gradients) {
    const ulm_tape tape = {model, parameters, gradients, ULM_ARRAY(step), ULM_ARRAY(ulm_wiring), 0};
    g_array_set_clear_func(tape.wirings, (GDestroyNotify)ulm_wiring_clear);
    return g_memdup2(&tape, sizeof tape);
}

void ulm_tape_free(ulm_tape *tape) {
    for (guint i = 0; i < tape->steps->len; i++) {
        g_free(g_array_index(tape->steps, step, i).out.values);
        g_free(g_array_index(tape->steps, step, i).out.gradients);
    }
    g_array_unref(tape->steps);
    g_array_unref(tape->wirings);
    g_free(tape);
}

ulm_wiring ulm_tape_own(ulm_tape *tape, ulm_wiring wiring) {
    g_array_append_val(tape->wirings, wiring);
    tape->bytes += ulm_wiring_bytes(&wiring);
    return wiring;
}

size_t ulm_tape_bytes(const ulm_tape *tape) {
    return tape->bytes;
}

static ulm_joined_rows rows_of(const ulm_wiring *w, const ulm_wire_run *run, ulm_joined_rows like) {
    like.from = ULM_ITEMS(w->from, uint32_t) + run->first;
    like.to = ULM_ITEMS(w->to, uint32_t) + run->first;
    like.count = run->count;
    return like;
}

static void multiply(const ulm_wiring *w, ulm_joined_rows like, const float *weights) {
    for (guint r = 0; r < w->runs->len; r++) {
        const ulm_wire_run *run = &g_array_index(w->runs, ulm_wire_run, r);
        const ulm_joined_rows rows = rows_of(w, run, like);
        ulm_best_kernels()->multiply_rows(&rows, weights + run->tap * like.inputs * like.outputs);
    }
}

ulm_tensor ulm_convolve(ulm_tape *tape, size_t layer, ulm_wiring wiring, ulm_tensor in,
                        const ulm_tensor *skip) {
    const ulm_layer *l = &tape->model->layers[layer];
    const size_t n = l->outputs, count = wiring.targets * n;
    g_assert(in.channels == l->inputs && in.sites == wiring.sources);
    const step s = {l,
                    ulm_model_parameters(&(ulm_model){tape->model->layers, layer}),
                    wiring,
                    in,
                    skip ? *skip : (ulm_tensor){0},
                    {wiring.targets, n, ULM_BUFFER(float, count),
                     tape->gradients ? ULM_BUFFER(float, count) : NULL}};
    const float *weights = tape->parameters + s.first_parameter;
    float *out = s.out.values;
    for (size_t site = 0; site < wiring.targets; site++)
        memcpy(out + site * n, weights + weights_of(l), n * sizeof *out);
    for (size_t i = 0; skip && i < count; i++)
        out[i] += skip->values[i];
    multiply(&wiring, (ulm_joined_rows){in.values, out, .inputs = l->inputs, .outputs = n},
             weights);
    for (size_t i = 0; !l->linear && i < count; i++)
        out[i] = out[i] > 0 ? out[i] : 0;
    g_array_append_val(tape->steps, s);
    tape->bytes += count * sizeof *out * (tape->gradients ? 2 : 1);
    return s.out;
}

/* The same product as forwards, against the wires and with each tap's matrix transposed. */
static void pass_back(const ulm_tape *tape, const step *s) {
    const ulm_layer *l = s->layer;
    const float *weights = tape->parameters + s->first_parameter;
    g_autofree float *transposed = g_new(float, weights_of(l));
    for (size_t tap = 0; tap < l->taps; tap++)
        for (size_t i = 0; i < l->inputs; i++)
            for (size_t o = 0; o < l->outputs; o++)
                transposed[(tap * l->outputs + o) * l->inputs + i] = *weights++;
    const ulm_wiring reversed = ulm_wiring_reversed(&s->wiring);
    multiply(&reversed,
             (ulm_joined_rows){s->out.gradients, s->in.gradients, .inputs = l->outputs,
                               .outputs = l->inputs},
             transposed);
}

static void undo(const ulm_tape *tape, const step *s) {
    const ulm_layer *l = s->layer;
    const size_t count = s->out.sites * l->outputs;
    float *blame = s->out.gradients, *gradients = tape->gradients + s->first_parameter;
    for (size_t i = 0; !l->linear && i < count; i++)
        blame[i] = s->out.values[i] > 0 ? blame[i] : 0;
    for (size_t i = 0; s->skip.gradients && i < count; i++)
        s->skip.gradients[i] += blame[i];
    for (size_t site = 0; site < s->out.sites; site++)
        for (size_t o = 0; o < l->outputs; o++)
            gradients[weights_of(l) + o] += blame[site * l->outputs + o];
    const ulm_joined_rows like = {s->in.values, blame, .inputs = l->inputs, .outputs = l->outputs};
    for (guint r = 0; r < s->wiring.runs->len; r++) {
        const ulm_wire_run *run = &g_array_index(s->wiring.runs, ulm_wire_run, r);
        const ulm_joined_rows rows = rows_of(&s->wiring, run, like);
        ulm_best_kernels()->sum_outer_products(&rows,
                                               gradients + run->tap * l->inputs * l->outputs);
    }
    if (s->in.gradients)
        pass_back(tape, s);
}

void ulm_tape_backward(ulm_tape *tape) {
    for (guint i = tape->steps->len; i-- > 0;)
        undo(tape, &g_array_index(tape->steps, step, i));
}
