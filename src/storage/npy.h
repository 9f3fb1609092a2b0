#pragma once
#include "storage/array.h"

/** Reads the start of a NumPy file: the array's shape and type, and where its values begin. A
 *  Fortran-ordered array counts as MATLAB's, whose users list the axes the same way. */
ulm_status ulm_npy_header(const char *bytes, size_t length, ulm_array *array, size_t *offset,
                          ulm_error *err);
