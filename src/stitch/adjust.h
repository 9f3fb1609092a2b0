/* One step of least squares on all poses together, so that loops close. The first stays put. */
#pragma once
#include "stitch/sketch.h"

typedef struct {
    size_t still, moving;
    ulm_twist_equations equations; /* for the second's twist against the first */
} ulm_tie;

typedef struct {
    double moved; /* by the step: the most at any corner of its map */
    double error; /* one standard deviation, RMS over those corners */
} ulm_pose_step;

/** `ties` is of ulm_tie. Fills `steps`, with errors only if asked. False, and nothing moved, if the
 *  ties leave some motion free. */
bool ulm_adjust_poses(const GArray *ties, const ulm_sketch *sketches, size_t count,
                      bool with_errors, ulm_affine *poses, ulm_pose_step *steps);
