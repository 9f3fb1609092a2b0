/* A training example: a few frames of bubbles in straight vessels, made directly as filtered,
 * whitened volumes. */
#pragma once
#include "localize/features.h"
#include "train/optics.h"

enum { ULM_CLIP_FRAMES = 7 };

typedef struct {
    int frame;
    float at[3], log2_power;
} ulm_label;

typedef struct {
    ulm_site_rows features;
    GArray *labels; /* by frame */
    bool flat;      /* one voxel thick along y */
} ulm_clip;

/** `measured` may be NULL. */
ulm_clip ulm_random_clip(const ulm_measured *measured, ulm_random *random);
void ulm_clip_clear(ulm_clip *clip);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_clip, ulm_clip_clear)
