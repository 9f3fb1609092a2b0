/* MATLAB values. Each function takes NULL for a value that is absent, and gives what its parent
 * keeps. Version 7.3 is read through HDF5, and only as far as asked: a script's struct arrays are a
 * million small datasets, and libmatio gives up on a file at the first object that it does not
 * know.
 */
#pragma once
#include "storage/h5_array.h"
#include "storage/mat5.h"

typedef struct ulm_mat ulm_mat;

/** A file's variables, as the fields of one struct. The first takes the headers. Both borrow the
 * file. */
ulm_mat *ulm_mat5_workspace(mat_t *file, size_t bytes, GPtrArray *headers);
ulm_mat *ulm_mat73_workspace(hid_t file);
void ulm_mat_free(ulm_mat *workspace);

/** The elements of an array, a struct array or a cell; and the length of its first axis. */
size_t ulm_mat_count(const ulm_mat *value);
size_t ulm_mat_rows(const ulm_mat *value);

/** A field of one element of a struct array; NULL if it is absent or empty. */
ulm_mat *ulm_mat_field(ulm_mat *value, size_t index, const char *name);
ulm_mat *ulm_mat_cell(ulm_mat *value, size_t index);

/** One number of any class, or `otherwise` if there is none. */
double ulm_mat_number(ulm_mat *value, size_t index, double otherwise);

static inline double ulm_mat_scalar(ulm_mat *value, size_t index, const char *name,
                                    double otherwise) {
    return ulm_mat_number(ulm_mat_field(value, index, name), 0, otherwise);
}

/** Whether it is this text, in any case. */
bool ulm_mat_says(ulm_mat *value, const char *text);

/** The value as samples, which are not read yet. Free it before the workspace. */
ulm_status ulm_mat_array(ulm_mat *value, ulm_array **out, ulm_error *err);
