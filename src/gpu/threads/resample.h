/* From a firing's recorded samples to those that a method sums. One thread per channel and output.
 */
#pragma once
#include "gpu/threads/pairs.h"

/** A channel's banded matrix, and where its outputs are added. */
typedef struct {
    const int *first;
    const ulm_pair *weights;
    size_t taps;
    ulm_pair gain;
    size_t place;
} ulm_resampler;

typedef struct {
    const float *recorded; /* its strides are in floats */
    size_t frame_stride, channel_stride, sample_stride, frames;
    bool is_real;
    const bool *listens;
    float weight;

    const ulm_resampler *resamplers; /* per channel */
    const float *taper;              /* per output, or NULL */
    size_t outputs;
    size_t origin,
        period; /* output `origin` is stored first, and earlier ones at the period's end */
    ulm_pair *out;
    size_t output_stride, twin_stride, odd_frame_stride;
} ulm_resample_arguments;

EVERYWHERE void ulm_resample_thread(const ulm_resample_arguments *a, size_t thread) {
    const size_t channel = thread / a->outputs, k = thread % a->outputs;
    if (!a->listens[channel])
        return;
    const ulm_resampler r = a->resamplers[channel];
    const float *from =
        a->recorded + channel * a->channel_stride + (size_t)r.first[k] * a->sample_stride;
    const ulm_pair gain = scaled(r.gain, a->weight * (a->taper ? a->taper[k] : 1));
    ulm_pair *out = a->out + r.place + (k + a->period - a->origin) % a->period * a->output_stride;
    ulm_pair sums[ULM_LANE_FRAMES] = {{0, 0}};
    for (size_t t = 0; t < r.taps; t++, from += a->sample_stride) {
        const ulm_pair weight = r.weights[k * r.taps + t];
        EACH_IN_REGISTERS
        for (size_t f = 0; f < ULM_LANE_FRAMES; f++) {
            const float *sample = from + (f < a->frames ? f : 0) * a->frame_stride;
            add_product(&sums[f], weight,
                        a->is_real ? pair_of(*sample, 0) : *(const ulm_pair *)sample);
        }
    }
    EACH_IN_REGISTERS
    for (size_t f = 0; f < ULM_LANE_FRAMES; f++)
        if (f < a->frames)
            add_shared(out + f / 2 * a->twin_stride + f % 2 * a->odd_frame_stride,
                       product(sums[f], gain));
}
