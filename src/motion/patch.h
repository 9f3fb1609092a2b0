/* Finds a few wavelengths of speckle again in another volume, to a small part of a voxel. It
 * matches the complex echoes but for their phase, which repeats every half wavelength. */
#pragma once
#include "parallel/field.h"

enum { ULM_PATCH_UNKNOWNS = 6, ULM_LARGEST_PATCH = 20 };

/** What there is of a volume: it covers `box`. */
typedef struct {
    const ulm_piece *pieces;
    size_t count;
    ulm_box box;
} ulm_scenery;

typedef struct {
    ulm_box box;
    double carrier[3]; /* radians a voxel */
    /* (1 + unknown, voxel): the echoes less their carrier, at unit energy, and then their change
     * with each unknown. NULL if there is nothing to match. */
    float complex *basis;
    double factor[ULM_PATCH_UNKNOWNS * ULM_PATCH_UNKNOWNS];
} ulm_patch;

typedef struct {
    double shift[3];  /* in voxels */
    double ramp[3];   /* radians a voxel, which strain and rotation add to the carrier */
    double coherence; /* 1 for the same echoes; 0 if they were not found */
} ulm_match;

/** The box must lie in the scenery. */
ulm_patch ulm_patch_cut(const ulm_scenery *from, ulm_box box);
void ulm_patch_clear(ulm_patch *patch);

/** `start` must be within about a PSF's half width. */
ulm_match ulm_patch_find(const ulm_patch *patch, const ulm_scenery *in, ulm_match start);

/** Copies what the scenery has of `box` to an array that holds just that box. */
void ulm_scenery_copy(const ulm_scenery *from, ulm_box box, float complex *out);
