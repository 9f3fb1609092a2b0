/* Ensembles whose voxels come from a formula. */
#pragma once

#include "parallel/field.h"
#include "support/testing.h"

typedef double complex voxel_formula(const void *context, size_t frame, const int voxel[3]);

/** Collective. */
ulm_field field_of(MPI_Comm team, const ulm_blocks *blocks, size_t frames, voxel_formula *formula,
                   const void *context);

/** Of unit power; the same on every rank. */
double complex noise_at(size_t frame, const int voxel[3]);
