/* The tissue's motion in one ensemble. Patches of its key frame, an early one, are followed through
 * the others, and looked for in the study's reference volume. */
#pragma once
#include "base/imaging.h"
#include "motion/warp.h"
#include "parallel/field.h"

/** The displacement from the reference in one frame. */
typedef struct {
    size_t frame;
    bool found;
    ulm_warp warp;
} ulm_pose;

typedef struct {
    GArray *poses;   /* of ulm_pose, in evenly spread frames; none if too little tissue is seen */
    bool registered; /* if not, the poses are from the key frame's */
} ulm_registration;

size_t ulm_key_frame(size_t frames, double frame_rate_hz);

/** From unfiltered volumes: the first component, or if `summed` the sum of all. The reference is a
 * whole one, or NULL for the ensemble that it comes from. Replaces `out`. Collective on the field's
 * team. */
void ulm_register(const ulm_field *field, bool summed, const ulm_imaging *imaging,
                  double frame_rate_hz, const float complex *reference, ulm_warp_kind kind,
                  ulm_registration *out);

/** The distance that is 1 among a warp's places. */
double ulm_warp_radius_m(const ulm_grid *grid);

/** The place of a position in voxels. */
void ulm_warp_place(const ulm_grid *grid, const double at[3], double place[3]);
