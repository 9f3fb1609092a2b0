/* MATLAB values, as libmatio holds them. Each function takes NULL for a value that is absent. */
#pragma once
#include "storage/array.h"

#include <matio.h>

/** The elements of an array, a struct array or a cell. */
size_t ulm_mat_count(const matvar_t *value);

/** A field of one element of a struct array; NULL if it is absent or empty. */
const matvar_t *ulm_mat_field(const matvar_t *value, size_t index, const char *name);
const matvar_t *ulm_mat_cell(const matvar_t *value, size_t index);

/** One number of any class, or `otherwise` if there is none. */
double ulm_mat_number(const matvar_t *value, size_t index, double otherwise);

static inline double ulm_mat_scalar(const matvar_t *value, size_t index, const char *name,
                                    double otherwise) {
    return ulm_mat_number(ulm_mat_field(value, index, name), 0, otherwise);
}

/** Whether it is this text, in any case. */
bool ulm_mat_says(const matvar_t *value, const char *text);

/** An array of a version 5 file, of which only the header has been read. Borrows both. */
ulm_status ulm_mat5_array(mat_t *file, matvar_t *value, ulm_array **out, ulm_error *err);
