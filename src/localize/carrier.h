/* The phase that an echo gains from voxel to voxel. It is about two turns a wavelength along z, and
 * tilts towards the edges, where the aperture is lopsided. With it removed, the PSF is smooth and
 * nearly the same everywhere, whatever convention the volumes were made with. */
#pragma once
#include "base/imaging.h"
#include "parallel/field.h"

enum { ULM_CARRIER_TERMS = 34 }; /* the monomials in x, y and z of degree 1 to 4 */

typedef struct {
    double radians[ULM_CARRIER_TERMS];
} ulm_carrier;

/** Collective on the field's team. */
ulm_carrier ulm_carrier_measure(const ulm_field *field, const ulm_imaging *imaging);

/** scale[i] times exp(-i phase), for `count` voxels from (x, y, z) along x. */
void ulm_carrier_undo_row(const ulm_carrier *carrier, const ulm_grid *grid, int x, int y, int z,
                          int count, const float *scale, float complex *gain);
