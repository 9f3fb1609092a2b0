/* From samples as they are stored to one channel's, with the frames in the lanes. They become
 * floats only here, a few channels at a time, so that 16-bit data crosses memory at half size. */
#pragma once
#include "base/acquisition.h"
#include "kernels/kernels.h"

typedef struct {
    const ulm_kernels *kernels;
    size_t n_channels, n_samples;
    ulm_channel_view view;
    size_t frames;
    float *rows; /* (frame, part, channel of the block, sample) */
    size_t row_length, first_in_rows;
    float *zeros;
    ulm_lanes *samples; /* of the last channel loaded */
} ulm_intake;

ulm_intake ulm_intake_new(const ulm_acquisition *acquisition);
void ulm_intake_clear(ulm_intake *intake);

/** Call after filling `view`. */
static inline void ulm_intake_begin(ulm_intake *intake, size_t frames) {
    intake->frames = frames;
    intake->first_in_rows = SIZE_MAX;
}

/** Fills `samples`, and returns the sum of their magnitudes: 0 for silence, when they may be left
 *  unset; not finite if a sample is not. Fastest in the channels' order. */
float ulm_intake_load(ulm_intake *intake, size_t channel);
