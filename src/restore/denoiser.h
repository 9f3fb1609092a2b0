/* The prior of the learned solvers. Reflectivity is white, with a variance that is smooth but for
 * edges and bright points. Its mean given a noisy image is then that image times a gain that
 * depends only on the magnitudes around, over the noise: a small network learns that gain, for any
 * level of noise. */
#pragma once
#include "network/tape.h"
#include "restore/images.h"

/** The denoiser's layers, and last one that holds the unrolled solver's steps. */
extern const ulm_model ulm_restorer_model;

/** In place, for white noise of this RMS in each lane. */
void ulm_denoise_images(const float *parameters, ulm_box box, ulm_per_lane noise,
                        ulm_lanes *images);

/** The mean loss on images with noise of RMS 1; adds its gradient. */
double ulm_denoiser_loss(const float *parameters, ulm_box box, const ulm_lanes *noisy,
                         const ulm_lanes *clean, float *gradients);
