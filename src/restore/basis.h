/* The singular basis of H, on overlapping patches where the image is too large for one. */
#pragma once
#include "parallel/world.h"
#include "restore/model.h"

typedef struct {
    ulm_box whole;
    int size[3], along[3]; /* of a patch, and how many lie along each axis */
    size_t count, voxels;  /* patches, and the voxels of one */
} ulm_patches;

ulm_patches ulm_patches_of(ulm_box whole);
ulm_box ulm_patch_box(const ulm_patches *patches, size_t patch);

/** A weight for each voxel of the patch. Over the patches, their squares add up to 1. */
void ulm_patch_window(const ulm_patches *patches, size_t patch, float *window);

/** Each patch's modes, strongest first, without those too weak ever to be used. */
typedef struct {
    ulm_patches patches;
    GArray *counts;  /* of uint32_t */
    GArray *values;  /* of float: eigenvalues of H^H H */
    GArray *vectors; /* an item is a whole vector of complex floats */
} ulm_basis;

/** Empty. */
ulm_basis ulm_basis_new(ulm_box whole);
void ulm_basis_clear(ulm_basis *basis);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_basis, ulm_basis_clear)

/** Ranks share out the patches, and each ends with all. Collective. */
ulm_status ulm_find_basis(MPI_Comm comm, const ulm_echo_model *model, const ulm_listener *listener,
                          ulm_basis *basis, ulm_error *err);

/** Names all that the basis depends on. Released with g_free(). */
char *ulm_basis_digest(const ulm_echo_model *model);
