/* Rigid poses. A frame lies in its own plane y = 0, with x along the probe and z away from it. */
#pragma once
#include "stitch/rigid.h"

/** Where the pose takes a direction along `axis`. */
static inline void ulm_rigid_axis(const ulm_affine *pose, int axis, double out[3]) {
    ULM_EACH_AXIS (k)
        out[k] = pose->rows[k][axis];
}

/** A shift, after a turn about the origin by the rotation vector in `twist[3..5]`. */
ulm_affine ulm_rigid_of_twist(const double twist[6]);

/** The rotation vector; for turns of less than half a circle. */
void ulm_rigid_turn_vector(const ulm_affine *pose, double turn[3]);

/** x, y, z in metres, then the angles of Rz Ry Rx in radians. */
ulm_affine ulm_rigid_of_six(const double six[6]);
void ulm_rigid_six(const ulm_affine *pose, double six[6]);

/** Makes the first pose the identity. */
void ulm_rigid_rebase(ulm_affine *poses, size_t count);

/** Reflects a path in the first frame's plane. Images alone cannot tell the two apart. */
void ulm_rigid_mirror(ulm_affine *poses, size_t count);
