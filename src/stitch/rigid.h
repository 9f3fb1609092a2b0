/* Rigid poses, and the least squares that move them. A twist is a small motion: three turns about
 * the origin, then three shifts. */
#pragma once
#include "base/affine.h"

enum { ULM_TWIST = 6 };

/** R = Rz Ry Rx, then the shift. */
ulm_affine ulm_rigid_from_angles(const double shift[3], const double angles_rad[3]);
void ulm_rigid_angles(const ulm_affine *pose, double angles_rad[3]);

ulm_affine ulm_rigid_inverse(const ulm_affine *pose);

/** From the coordinates of `from` to those of `to`, where both lead to common ones. */
ulm_affine ulm_rigid_between(const ulm_affine *from, const ulm_affine *to);

/** The same pose, for lengths that are `factor` times as large in number. */
ulm_affine ulm_rigid_rescaled(ulm_affine pose, double factor);

double ulm_rigid_turn_rad(const ulm_affine *pose);

/** Applies the rotation alone. */
static inline void ulm_rigid_turn(const ulm_affine *pose, const double from[3], double to[3]) {
    ULM_EACH_AXIS (i)
        to[i] = ulm_dot(pose->rows[i], from);
}

/** Follows the pose by a twist. */
void ulm_rigid_move(ulm_affine *pose, const double twist[ULM_TWIST]);

/** Normal equations for a twist. */
typedef struct {
    double matrix[ULM_TWIST][ULM_TWIST], right[ULM_TWIST];
} ulm_twist_equations;

/** How far each part of a twist moves a point in one direction. */
void ulm_twist_row(const double at[3], const double direction[3], double row[ULM_TWIST]);

/** Asks that a point move by `miss` in all three directions. */
void ulm_ask_point(ulm_twist_equations *equations, const double at[3], const double miss[3],
                   double weight);

/** The same across a line only, as a vessel says nothing of motion along itself. */
void ulm_ask_across(ulm_twist_equations *equations, const double at[3], const double way[3],
                    const double miss[3], double weight);

/** Asks that a unit direction change by `miss`. */
void ulm_ask_way(ulm_twist_equations *equations, const double way[3], const double miss[3],
                 double weight);
