/* The singular vectors in time, from the Gram matrix of a sample of the voxels. */
#pragma once
#include "clutter/clutter.h"

typedef struct {
    size_t frames;
    double *powers;          /* per voxel, largest first */
    double complex *vectors; /* (vector, frame) */
    size_t rank;             /* how many of them are the tissue's, once it is found */
} ulm_spectrum;

static inline void ulm_spectrum_clear(ulm_spectrum *spectrum) {
    g_clear_pointer(&spectrum->powers, g_free);
    g_clear_pointer(&spectrum->vectors, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_spectrum, ulm_spectrum_clear)

/** Replaces `out`. With a `guess` at the tissue, which may be NULL, the bubbles that stand out from
 *  it are left out. Collective on the field's team. */
ulm_status ulm_decompose(const ulm_field *field, ulm_box region, const ulm_tissue *guess,
                         ulm_spectrum *out, ulm_error *err);

/** Sets the spectrum's rank: from the powers, and then to where the vectors' images stop looking
 *  like tissue. Collective on the field's team. */
void ulm_find_rank(const ulm_field *field, ulm_box region, ulm_spectrum *spectrum);

/** The tissue's vectors, which may be followed by the noise's: `count` in all. */
typedef struct {
    ulm_tissue tissue;
    size_t count;
} ulm_removal;

ulm_removal ulm_removal_by_rank(const ulm_spectrum *spectrum, const ulm_clutter_options *options);
ulm_removal ulm_removal_by_frequency(const ulm_spectrum *spectrum,
                                     const ulm_clutter_options *options);
void ulm_remove(const ulm_removal *removal, const ulm_clutter_options *options,
                const ulm_volumes *block);

/** Each region with its own vectors and rank. The field is on the host. Collective on its team. */
ulm_status ulm_filter_by_region(const ulm_field *field, const ulm_clutter_options *options,
                                ulm_error *err);
