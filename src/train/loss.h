#pragma once
#include "train/clip.h"

/** All doubles, to be summed over clips and ranks. */
typedef struct {
    double loss, bubbles, sites, kept;
} ulm_tally;

/** Runs the detector on a clip. Adds the loss's gradient to `gradients`, unless that is NULL. */
ulm_tally ulm_clip_loss(const ulm_clip *clip, const float *parameters, float *gradients);
