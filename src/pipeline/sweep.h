/* The parts of the jobs on freehand sweeps. But for the table, they run on one rank. */
#pragma once
#include "pipeline/config.h"
#include "sweep/curve.h"

/** A configuration's keys for reading and beamforming, and then the sweep's own. */
const ulm_param_table *ulm_sweep_table(void);

/** Reads, or beamforms, every frame. Clear them on failure too. */
ulm_status ulm_sweep_read(const ulm_sweep_config *config, char **files, double most_bytes,
                          ulm_sweep_frames *frames, ulm_error *err);

static inline bool ulm_poses_are_known(const ulm_known_poses *known) {
    return known->path || !isnan(known->step_m);
}

ulm_status ulm_sweep_known_poses(const ulm_sweep_config *config, const ulm_known_poses *known,
                                 size_t frames, ulm_affine *poses, ulm_error *err);

/** Adds what a training learns from. `network` holds the parameters that it starts with. */
ulm_status ulm_sweep_lessons(const ulm_training *training, const float *network, GArray *lessons,
                             ulm_error *err);

/** For a scene with a sweep.path. */
ulm_status ulm_simulate_sweep(const ulm_scene *scene, const char *folder,
                              const ulm_listener *listener, ulm_error *err);
