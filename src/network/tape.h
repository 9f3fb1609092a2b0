/* The network engine. It has one operation, a convolution along a wiring; a model is a C function
 * that calls it. The tape remembers the calls, so that gradients can flow back through them. */
#pragma once
#include "base/random.h"
#include "network/wiring.h"

typedef struct {
    size_t sites, channels;
    float *values;    /* (site, channel) */
    float *gradients; /* of the loss, likewise; NULL unless training, and for inputs */
} ulm_tensor;

/** Its parameters are the weights, (tap, input, output), and then a bias for each output. */
typedef struct {
    size_t taps, inputs, outputs; /* outputs come in multiples of ULM_CHANNEL_GROUP */
    bool linear;                  /* no rectifier follows */
    float first_scale;            /* of its random weights, over the one that keeps the variance */
} ulm_layer;

typedef struct {
    const ulm_layer *layers;
    size_t n_layers;
    const char *shipped[2]; /* where the file of its built-in weights starts and ends */
} ulm_model;

/** Builds a file under src/ into the library, from `name`_start to `name`_end. */
#define ULM_EMBED(name, path)                                                                      \
    __asm__(".pushsection .rodata\n" #name "_start: .incbin \"" ULM_SOURCE_FOLDER "/" path         \
            "\"\n" #name "_end:\n.popsection");                                                    \
    extern const char name##_start[] __attribute__((visibility("hidden"))),                        \
        name##_end[] __attribute__((visibility("hidden")))

size_t ulm_model_parameters(const ulm_model *model);
void ulm_model_randomize(const ulm_model *model, ulm_random *random, float *parameters);

typedef struct ulm_tape ulm_tape;

/** Borrows both arrays. `gradients` is NULL unless training. */
ulm_tape *ulm_tape_new(const ulm_model *model, const float *parameters, float *gradients);
void ulm_tape_free(ulm_tape *tape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ulm_tape, ulm_tape_free)

/** Hands a wiring over to the tape. */
ulm_wiring ulm_tape_own(ulm_tape *tape, ulm_wiring wiring);

/** rectify(bias + convolution + skip), which lives as long as the tape. `skip` may be NULL. The
 *  wires and both tensors' arrays must last until the backward pass. */
ulm_tensor ulm_convolve(ulm_tape *tape, size_t layer, ulm_wiring wiring, ulm_tensor in,
                        const ulm_tensor *skip);

/** From the gradients that the loss has left in some tensors, adds to those of the parameters. */
void ulm_tape_backward(ulm_tape *tape);

/** The memory of the tape's tensors and wirings. */
size_t ulm_tape_bytes(const ulm_tape *tape);
