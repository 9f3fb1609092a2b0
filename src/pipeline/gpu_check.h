/* Before a GPU is trusted, it must make a small block as the CPU does. */
#pragma once
#include "beamform/beamformer.h"

/** Checks the job's beamformer, if there is a job, then the clutter filter and the sites. */
ulm_status ulm_check_gpu(const ulm_beamform_job *job, ulm_error *err);
