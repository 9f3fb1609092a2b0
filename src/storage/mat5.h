/* Values of a version 5 MAT file, through libmatio. */
#pragma once
#include "storage/array.h"

#include <matio.h>

size_t ulm_mat5_count(const matvar_t *value);
double ulm_mat5_number(const matvar_t *value, size_t index, double otherwise);

/** An array of which only the header need have been read. Borrows the file and the value. */
ulm_status ulm_mat5_array(mat_t *file, matvar_t *value, ulm_array **out, ulm_error *err);
