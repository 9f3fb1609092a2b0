/* The SVD clutter filter: removes the strongest temporal patterns, which are the tissue's. */
#pragma once
#include "parallel/field.h"

typedef struct {
    int rank;       /* singular vectors to remove, or negative for automatic */
    int keep_up_to; /* those after this many are removed as noise; 0 for none */
    bool spare_bubbles;
} ulm_clutter_options;

/** Filters the field in place. Gives the rank removed, and one singular value per frame, largest
 *  first, as RMS amplitudes per voxel. Collective on the field's team. */
ulm_status ulm_clutter_filter(ulm_field *field, const ulm_clutter_options *options, size_t *rank,
                              double *singular_values, ulm_error *err);

/** How many of the eigenvalues (largest first) belong to tissue. */
size_t ulm_tissue_rank(const double *eigenvalues, size_t count);

/** The filter's own memory, for ensembles of this length. */
double ulm_clutter_bytes(size_t frames);
