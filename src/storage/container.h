/* A file of named arrays: HDF5, MATLAB's, NumPy's, or else plain bytes. Told from the content. */
#pragma once
#include "storage/h5_array.h"
#include "storage/matlab.h"

typedef enum { ULM_BYTES, ULM_HDF5, ULM_MAT5, ULM_MAT73, ULM_NPY } ulm_container_kind;

typedef struct {
    char *path;
    ulm_container_kind kind;
    size_t bytes;
    ulm_h5 file; /* of HDF5, which MAT v7.3 is too */
    mat_t *mat;
    ulm_mat *workspace;
    GPtrArray *names; /* of the variables of MAT v5 */
} ulm_container;

/** The message names the file. Clear the container on failure too, and after its arrays. */
ulm_status ulm_container_open(const char *path, ulm_container *container, ulm_error *err);
void ulm_container_clear(ulm_container *container);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_container, ulm_container_clear)

static inline bool ulm_is_matlab(const ulm_container *container) {
    return container->kind == ULM_MAT5 || container->kind == ULM_MAT73;
}

bool ulm_container_has(const ulm_container *container, const char *name);

static inline ulm_mat *ulm_container_variable(const ulm_container *container, const char *name) {
    return ulm_mat_field(container->workspace, 0, name);
}

/** By an HDF5 path, or a MATLAB name such as IQ, data.IQ or RcvData{2}. NumPy's has no name. */
ulm_status ulm_container_array(ulm_container *container, const char *name, ulm_array **out,
                               ulm_error *err);

/** The names of the arrays that are large enough to be samples. */
GPtrArray *ulm_container_list(ulm_container *container);
