/* Takes points back to where their tissue was in the reference. */
#pragma once
#include "base/points.h"
#include "motion/register.h"

typedef enum {
    ULM_MOTION_AUTO,
    ULM_MOTION_NONE,
    ULM_MOTION_RIGID,
    ULM_MOTION_NONRIGID,
    ULM_MOTION_VESSELS
} ulm_motion_choice;
extern const char *const ulm_motion_choices[];

typedef struct {
    ulm_motion_choice method;
    double max_wavelengths;
} ulm_motion_options;

static inline bool ulm_follows_tissue(ulm_motion_choice method) {
    return method != ULM_MOTION_NONE && method != ULM_MOTION_VESSELS;
}

ulm_warp_kind ulm_warp_kind_for(ulm_motion_choice method);

/** Moves the points, and removes those of frames that are left out. Fills an ulm_frame_motion for
 *  each frame that `frames` has room for. */
void ulm_correct_motion(const ulm_registration *registration, const ulm_imaging *imaging,
                        const ulm_motion_options *options, GArray *points, GArray *frames);
