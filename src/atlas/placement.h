/* Where a result lies in a label image's world. */
#pragma once
#include "atlas/options.h"
#include "base/affine.h"

typedef struct {
    ulm_affine to_world_mm; /* from the result's millimetres; can be inverted */
    const char *method;     /* "none", "orientation", "affine", "similarity fit" or "affine fit" */
    double misfit_m;        /* RMS over the landmarks, in the image's world; else NaN */
} ulm_placement;

ulm_status ulm_place(const ulm_atlas_options *options, ulm_placement *placement, ulm_error *err);
