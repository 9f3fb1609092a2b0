/* From channel data to reflectivity, by any of the solvers. No files here. */
#pragma once
#include "restore/basis.h"
#include "restore/options.h"

typedef struct {
    const ulm_restore_options *options;
    const float *parameters; /* of ulm_restorer_model */
    ulm_acquisition
        acquisition;      /* the recording's, with no bandwidth stated: the pulse is measured */
    ulm_beamform_job job; /* on the grid with its margins */
    ulm_box inner;
    ulm_beamformer *intake;
    ulm_echo_model model;
    double noise, ridge; /* the RMS of a sample's; and see ulm_problem */
    double measured_noise_db;
    ulm_basis basis; /* for the caller to fill, if the method samples */
} ulm_restorer;

static inline bool ulm_restore_samples(const ulm_restore_options *options) {
    return options->method == ULM_DRUS || options->method == ULM_WDRUS;
}

/** Allocates nothing yet. It borrows all three, and must not move. */
void ulm_restorer_init(ulm_restorer *restorer, const ulm_beamform_job *job,
                       const ulm_restore_options *options, const float *parameters);
void ulm_restorer_clear(ulm_restorer *restorer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_restorer, ulm_restorer_clear)

double ulm_restorer_bytes(const ulm_restorer *restorer);

/** Measures the pulse and the noise on the source's first frame, and builds the model for all. */
ulm_status ulm_restorer_calibrate(ulm_restorer *restorer, ulm_channel_source *source, void *context,
                                  ulm_error *err);

/** Restores up to ULM_LANE_FRAMES frames; one, if the method samples, and then also fills
 * `uncertainty`. `first_frame` counts through the study. */
ulm_status ulm_restorer_run(ulm_restorer *restorer, ulm_channel_source *source, void *context,
                            size_t first_frame, const ulm_volumes *target, float *uncertainty,
                            ulm_error *err);
