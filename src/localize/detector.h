/* The network that finds bubbles. Its front looks at each site alone and prunes most of them. Its
 * back convolves those that are left in space and time, and at half the resolution too. */
#pragma once
#include "localize/features.h"

extern const ulm_model ulm_detector_model;

enum {
    ULM_DETECTOR_CHANNELS = 32,
    ULM_DETECTOR_FRAMES = 3, /* that it looks ahead, and back */
    ULM_DETECTOR_REACH = 15, /* in voxels, from a bubble to the last one that bears on it */
};

typedef struct {
    ulm_tensor gates; /* for each site: in channel 0, the log odds that a bubble is near */
    ulm_tensor kept;  /* the rows of those that pass */
} ulm_pruned;

/** Appends the sites that pass to `kept_keys`. */
ulm_pruned ulm_detector_front(ulm_tape *tape, const ulm_site_rows *features, GArray *kept_keys);

/** The bytes a voxel that all the layers would take, were every voxel a site of each. */
double ulm_detector_dense_bytes(void);

/** Gives each site's answer, in the channels below. */
ulm_tensor ulm_detector_back(ulm_tape *tape, const GArray *keys, ulm_tensor kept);

enum { ULM_ODDS, ULM_OFFSET, ULM_DOUBT = ULM_OFFSET + 3, ULM_LEVEL = ULM_DOUBT + 3 };

/** A site's answer: a Gaussian share of a bubble. Their sum is the density of bubbles. */
typedef struct {
    float probability;
    float at[3], error[3]; /* voxels */
    float log2_power;
} ulm_guess;

#define ULM_LEAST_DOUBT 0.02F /* voxels */

ulm_guess ulm_guess_of(ulm_key key, const float *answer);
