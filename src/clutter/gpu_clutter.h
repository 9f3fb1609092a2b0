/* The clutter filter's passes over a block that is on the GPU. */
#pragma once
#include "gpu/gpu.h"

/** The lower half of the Gram matrix of some voxels. */
void ulm_gpu_find_gram(const ulm_volumes *block, const size_t *voxels, size_t total,
                       double complex *gram);

/** As ulm_project_out. */
void ulm_gpu_project_out(const float complex *vectors, size_t count, size_t n_robust,
                         const ulm_volumes *block);

/** The most that these need on the GPU. */
double ulm_gpu_clutter_bytes(size_t frames);
