#include "stitch/rigid.h"

#include "vessels/vectors.h"

ulm_affine ulm_rigid_from_angles(const double shift[3], const double angles_rad[3]) {
    ulm_affine pose = ulm_scaling(1);
    ULM_EACH_AXIS (k) {
        double quaternion[4] = {cos(angles_rad[k] / 2)};
        quaternion[1 + k] = sin(angles_rad[k] / 2);
        const ulm_affine turn = ulm_rotation(quaternion);
        pose = ulm_affine_after(&turn, &pose);
    }
    ULM_EACH_AXIS (k)
        pose.rows[k][3] = shift[k];
    return pose;
}

void ulm_rigid_angles(const ulm_affine *pose, double angles_rad[3]) {
    const double(*m)[4] = pose->rows;
    const double level = hypot(m[0][0], m[1][0]);
    const bool locked = level < 1e-8; /* the first and last turns then share an axis */
    angles_rad[ULM_X] = locked ? atan2(-m[1][2], m[1][1]) : atan2(m[2][1], m[2][2]);
    angles_rad[ULM_Y] = atan2(0 - m[2][0], level);
    angles_rad[ULM_Z] = locked ? 0 : atan2(m[1][0], m[0][0]);
}

ulm_affine ulm_rigid_inverse(const ulm_affine *pose) {
    ulm_affine inverse;
    ulm_affine_invert(pose, &inverse);
    return inverse;
}

ulm_affine ulm_rigid_between(const ulm_affine *from, const ulm_affine *to) {
    const ulm_affine back = ulm_rigid_inverse(to);
    return ulm_affine_after(&back, from);
}

ulm_affine ulm_rigid_rescaled(ulm_affine pose, double factor) {
    ULM_EACH_AXIS (k)
        pose.rows[k][3] *= factor;
    return pose;
}

double ulm_rigid_turn_rad(const ulm_affine *pose) {
    const double cosine = (pose->rows[0][0] + pose->rows[1][1] + pose->rows[2][2] - 1) / 2;
    return acos(CLAMP(cosine, -1, 1));
}

static ulm_affine first_order(const double t[ULM_TWIST], double share) {
    const double x = share * t[0], y = share * t[1], z = share * t[2];
    return (ulm_affine){
        {{1, -z, y, share * t[3]}, {z, 1, -x, share * t[4]}, {-y, x, 1, share * t[5]}}};
}

/* Cayley's transform: exactly rigid, and the same wherever the origin lies. */
void ulm_rigid_move(ulm_affine *pose, const double twist[ULM_TWIST]) {
    const ulm_affine ahead = first_order(twist, 0.5), behind = first_order(twist, -0.5);
    const ulm_affine step = ulm_rigid_between(&ahead, &behind);
    *pose = ulm_affine_after(&step, pose);
}

void ulm_twist_row(const double at[3], const double direction[3], double row[ULM_TWIST]) {
    ulm_cross(at, direction, row);
    ULM_EACH_AXIS (k)
        row[3 + k] = direction[k];
}

static void ask(ulm_twist_equations *e, const double row[ULM_TWIST], double miss, double weight) {
    for (int i = 0; i < ULM_TWIST; i++) {
        for (int j = 0; j < ULM_TWIST; j++)
            e->matrix[i][j] += weight * row[i] * row[j];
        e->right[i] += weight * row[i] * miss;
    }
}

void ulm_ask_point(ulm_twist_equations *e, const double at[3], const double miss[3],
                   double weight) {
    ULM_EACH_AXIS (k) {
        double row[ULM_TWIST];
        ulm_twist_row(at, (double[]){k == 0, k == 1, k == 2}, row);
        ask(e, row, miss[k], weight);
    }
}

void ulm_ask_across(ulm_twist_equations *e, const double at[3], const double way[3],
                    const double miss[3], double weight) {
    double row[ULM_TWIST];
    ulm_ask_point(e, at, miss, weight);
    ulm_twist_row(at, way, row);
    ask(e, row, ulm_dot(miss, way), -weight);
}

void ulm_ask_way(ulm_twist_equations *e, const double way[3], const double miss[3], double weight) {
    ULM_EACH_AXIS (k) {
        double row[ULM_TWIST] = {0};
        ulm_cross(way, (double[]){k == 0, k == 1, k == 2}, row);
        ask(e, row, miss[k], weight);
    }
}
