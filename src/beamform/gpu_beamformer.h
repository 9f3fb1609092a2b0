/* The beamformer of beamformer.h, on the GPU. */
#pragma once
#include "beamform/beamformer.h"

typedef struct ulm_gpu_beamformer ulm_gpu_beamformer;

/** Takes all the memory that it will need. */
ulm_gpu_beamformer *ulm_gpu_beamformer_new(const ulm_beamform_job *job);
void ulm_gpu_beamformer_free(ulm_gpu_beamformer *beamformer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ulm_gpu_beamformer, ulm_gpu_beamformer_free)

/** Targets may be on either side. For those on the GPU, it returns while they are still formed. */
ulm_status ulm_gpu_beamformer_run(ulm_gpu_beamformer *beamformer, ulm_channel_source *source,
                                  void *context, size_t first_frame, const ulm_volumes *targets,
                                  size_t n_targets, ulm_error *err);
