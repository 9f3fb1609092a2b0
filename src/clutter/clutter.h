/* The clutter filter: removes the strongest temporal patterns, which are the tissue's. */
#pragma once
#include "base/imaging.h"
#include "parallel/field.h"

typedef enum {
    ULM_CLUTTER_SVD,
    ULM_CLUTTER_REGIONAL,
    ULM_CLUTTER_HIGHPASS,
    ULM_CLUTTER_RPCA
} ulm_clutter_choice;
extern const char *const ulm_clutter_choices[];

typedef struct {
    int rank;       /* singular vectors to remove, or negative for automatic */
    int keep_up_to; /* those after this many are removed as noise; 0 for none */
    bool spare_bubbles;
    ulm_clutter_choice method;
    double cutoff_hz, frame_rate_hz; /* for the high-pass filter; the first is NaN for automatic */
    const ulm_imaging *imaging;      /* for the regional one */
} ulm_clutter_options;

/** The temporal vectors that the filter took for tissue: (vector, frame). */
typedef struct {
    size_t count;
    float complex *vectors;
} ulm_tissue;

static inline void ulm_tissue_clear(ulm_tissue *tissue) {
    g_clear_pointer(&tissue->vectors, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_tissue, ulm_tissue_clear)

/** Filters the field in place. Replaces `tissue`, and gives one singular value per frame, largest
 *  first, as RMS amplitudes per voxel. Collective on the field's team. */
ulm_status ulm_clutter_filter(ulm_field *field, const ulm_clutter_options *options,
                              ulm_tissue *tissue, double *singular_values, ulm_error *err);

/** How many of the eigenvalues (largest first) belong to tissue. */
size_t ulm_tissue_rank(const double *eigenvalues, size_t count);

/** The filter's own memory, for ensembles of this length. */
double ulm_clutter_bytes(size_t frames);
