/* A table of parameters drives YAML, --set, checks, provenance and the reference page. */
#pragma once
#include "base/error.h"
#include "base/numeric.h"

#include <glib.h>

typedef enum {
    ULM_FLAG,    /* bool */
    ULM_INTEGER, /* int; ULM_AUTO if automatic */
    ULM_CHOICE,  /* an enum, whose names are `choices` */
    ULM_NUMBERS, /* double[count], or one double; NaN if automatic */
    ULM_ROWS,    /* ulm_rows: any number of lists of `count` numbers; none if automatic */
    ULM_PATHS,   /* char **, NULL-ended: paths and patterns, made absolute; NULL if automatic */
    ULM_WORDS,   /* the same, as written */
} ulm_param_type;

enum { ULM_AUTO = -1 };

typedef struct {
    const char *key;
    ulm_param_type type;
    size_t offset;
    const char *preset; /* YAML; "auto" also allows that word; NULL if the key is required */
    double min, max;    /* in the user's unit */
    double to_si;       /* 0 means 1 */
    int count;
    bool one_for_all;           /* a single number may stand for `count` equal ones */
    bool one_file;              /* a path that is no pattern, and no list */
    bool spans;                 /* the numbers come in pairs, lower then upper */
    const char *const *choices; /* NULL-ended */
    const char *help;
} ulm_param;

static inline double ulm_param_unit(const ulm_param *param) {
    return param->to_si != 0 ? param->to_si : 1;
}

typedef struct {
    const ulm_param *params;
    size_t n_params;
    size_t size; /* of the struct that the offsets point into */
} ulm_param_table;

/** Fills the zeroed struct `values` from the presets, the file (if any) and the overrides.
 *  Call ulm_params_clear() afterwards, on failure too. */
ulm_status ulm_params_load(const ulm_param_table *table, const char *path,
                           const char *const *overrides, void *values, ulm_error *err);
void ulm_params_clear(const ulm_param_table *table, void *values);

/** The values as YAML that loads again, one "key: value" a line. Only keys that start with one of
 *  the NULL-ended `prefixes`, or all if that is NULL. */
char *ulm_params_text(const ulm_param_table *table, const void *values,
                      const char *const *prefixes);

/** A Markdown table. */
char *ulm_params_reference(const ulm_param_table *table);

/** Appends a path to YAML text, quoted. */
void ulm_append_quoted(GString *yaml, const char *text);
