/* What the network sees of a frame: for each voxel above the noise, the complex values round it.
 * They are turned by the voxel's own phase and scaled by the brightest, which spares the network
 * from learning that neither matters. */
#pragma once
#include "localize/psf.h"
#include "network/tape.h"

enum { ULM_PSF_TRAITS = 15, ULM_FEATURES = 2 * (26 + 6) + 3 + ULM_PSF_TRAITS };

/** A voxel of less power over the noise is no site of the network's. */
#define ULM_NETWORK_FLOOR 6.0F

/** The PSF at some place, as the network is told of it. */
typedef struct {
    int lag[3]; /* between the voxels seen: 2 along an axis on which the PSF is wide */
    float traits[ULM_PSF_TRAITS];
} ulm_psf_sketch;

ulm_psf_sketch ulm_sketch_psf(const ulm_canvas *canvas, const float complex *table);

/** Rows of numbers, each with its site. */
typedef struct {
    GArray *keys, *values;
    size_t channels;
} ulm_site_rows;

ulm_site_rows ulm_site_rows_new(size_t channels);
void ulm_site_rows_clear(ulm_site_rows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_site_rows, ulm_site_rows_clear)

ulm_tensor ulm_site_rows_tensor(const ulm_site_rows *rows);

/** Appends the features of the voxel at `key`, which must come after those already there. */
void ulm_add_features(const ulm_canvas *canvas, const float complex *volume, ulm_key key,
                      const ulm_psf_sketch *psf, ulm_site_rows *features);
