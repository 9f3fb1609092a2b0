/* A 3D speckle phantom: point scatterers, seen through a Gaussian PSF with flat wavefronts, whose
 * width and thickness change with depth. */
#pragma once
#include "sweep/files.h"
#include "sweep/hand.h"

ulm_status ulm_sweep_scene_check(const ulm_sweep_scene *scene, double most_bytes, ulm_error *err);

/** Makes the frames and the truth. Clear both afterwards. */
void ulm_phantom_sweep(const ulm_sweep_scene *scene, uint64_t seed, ulm_sweep_frames *frames,
                       ulm_sweep_result *truth);

/** The width of the phantom's true decorrelation curve. */
double ulm_phantom_width(const ulm_sweep_scene *scene, double depth_m);

/** A tracked sweep through plain speckle with the same probe. */
ulm_sweep_scene ulm_calibration_scene(const ulm_sweep_scene *scene);
