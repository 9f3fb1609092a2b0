/* Probes, and delay-and-sum of channel data that comes from a formula. */
#pragma once

#include "beamform/beamformer.h"
#include "support/testing.h"

/** A centred square matrix at a pitch of 0.3 mm, one straight plane wave, and 200 samples of IQ. */
ulm_acquisition square_probe(size_t side);

/** A single voxel. */
ulm_grid voxel_at(double x_mm, double y_mm, double z_mm);

/** Plain delay-and-sum: every element, boxcar, no matched filter. */
ulm_beamform_job plain_job(const ulm_acquisition *acquisition, ulm_grid grid);

typedef struct {
    size_t frame, wave, channel, sample;
} sample_index;

/** RF takes the real part. */
typedef double complex sample_formula(const void *context, sample_index index);

/** At most a batch of frames, as (frame, z, y, x); released with g_free(). */
float complex *beamform_formula(ulm_beamform_job job, size_t frames, sample_formula *formula,
                                const void *context);
