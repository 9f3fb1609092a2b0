/* The keys of `restore`. */
#pragma once
#include "settings/table.h"

typedef enum {
    ULM_TIKHONOV,
    ULM_FISTA,
    ULM_TV,
    ULM_UNROLLED,
    ULM_PNP,
    ULM_DRUS,
    ULM_WDRUS
} ulm_restore_method;
extern const char *const ulm_restore_methods[];

typedef struct {
    ulm_restore_method method;
    double noise_db; /* NaN to measure it */
    int iterations, seed;
    char **weights_path, **cache_path; /* NULL-ended, or NULL */
} ulm_restore_options;

#define ULM_RESTORE_PARAM(start, name, field, kind)                                                \
    .key = (name), .offset = (start) + offsetof(ulm_restore_options, field), .type = (kind)

/** The rows of a table in whose struct these options begin at the offset `start`. */
// clang-format off
#define ULM_RESTORE_PARAMS(start)                                                                  \
    {ULM_RESTORE_PARAM(start, "restore.method", method, ULM_CHOICE), .preset = "tikhonov",         \
     .choices = ulm_restore_methods, \
     .help = "The solver of `restore`. Only the default is linear, as a clutter filter needs."},   \
    {ULM_RESTORE_PARAM(start, "restore.noise_db", noise_db, ULM_NUMBERS), .preset = "auto",        \
     .min = -80, .max = 20,                                                                        \
     .help = "The noise over a typical echo, which sets every solver's weight; by default as "     \
             "measured, plus the model's own error."},                                             \
    {ULM_RESTORE_PARAM(start, "restore.iterations", iterations, ULM_INTEGER), .preset = "auto",    \
     .min = 1, .max = 1e5, .help = "By default, the method's own; `unrolled` always takes 10."},   \
    {ULM_RESTORE_PARAM(start, "restore.seed", seed, ULM_INTEGER), .preset = "1", .min = 0,         \
     .max = INT_MAX, .help = "Of the samples that `drus` and `wdrus` draw."},                      \
    {ULM_RESTORE_PARAM(start, "restore.weights", weights_path, ULM_PATHS), .preset = "auto",       \
     .one_file = true, .help = "From `train --set model=restorer`; by default the built-in ones."},\
    {ULM_RESTORE_PARAM(start, "restore.cache", cache_path, ULM_PATHS), .preset = "auto",           \
     .one_file = true,                                                                             \
     .help = "The file that keeps their singular basis; by default `basis.h5` after the output's " \
             "name."}
// clang-format on
