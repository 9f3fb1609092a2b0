/* A trained network's file. */
#pragma once
#include "base/error.h"
#include "network/tape.h"

/** With `moments`, a training that can go on. */
typedef struct {
    size_t count;
    float *parameters;
    float *moments;      /* Adam's: the gradients' means, then their mean squares; or NULL */
    double steps;        /* taken */
    double widths[3][2]; /* the least and the most PSF width trained on, in voxels */
    char *recipe;        /* the settings that made it */
} ulm_weights;

ulm_status ulm_weights_save(const char *path, const ulm_weights *weights, ulm_error *err);

/** NULL for `path` gives those built into the library. Clear the weights on failure too. */
ulm_status ulm_weights_load(const char *path, const ulm_model *model, ulm_weights *weights,
                            ulm_error *err);

/** SHA-256 of all its numbers. Released with g_free(). */
char *ulm_weights_digest(const ulm_weights *weights);

void ulm_weights_clear(ulm_weights *weights);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_weights, ulm_weights_clear)
