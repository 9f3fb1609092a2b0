#include "sweep/poses.h"

ulm_affine ulm_rigid_of_twist(const double twist[6]) {
    const double *turn = twist + 3, angle = ulm_length(turn);
    const double share = angle > 0 ? sin(angle / 2) / angle : 0;
    ulm_affine pose =
        ulm_rotation((double[]){cos(angle / 2), share * turn[0], share * turn[1], share * turn[2]});
    ULM_EACH_AXIS (k)
        pose.rows[k][3] = twist[k];
    return pose;
}

void ulm_rigid_turn_vector(const ulm_affine *pose, double turn[3]) {
    const double(*m)[4] = pose->rows;
    ULM_EACH_AXIS (k)
        turn[k] = (m[(k + 2) % 3][(k + 1) % 3] - m[(k + 1) % 3][(k + 2) % 3]) / 2;
    const double sine = ulm_length(turn), cosine = (m[0][0] + m[1][1] + m[2][2] - 1) / 2;
    const double stretch = sine > 0 ? atan2(sine, cosine) / sine : 1;
    ULM_EACH_AXIS (k)
        turn[k] *= stretch;
}

ulm_affine ulm_rigid_of_six(const double six[6]) {
    return ulm_rigid_from_angles(six, six + 3);
}

void ulm_rigid_six(const ulm_affine *pose, double six[6]) {
    ulm_rigid_axis(pose, 3, six);
    ulm_rigid_angles(pose, six + 3);
}

void ulm_rigid_rebase(ulm_affine *poses, size_t count) {
    for (size_t f = count; f-- > 1;)
        poses[f] = ulm_rigid_between(&poses[f], poses);
    poses[0] = ulm_scaling(1);
}

void ulm_rigid_mirror(ulm_affine *poses, size_t count) {
    for (size_t f = 0; f < count; f++)
        ULM_EACH_AXIS (i)
            for (int j = 0; j < 4; j++)
                poses[f].rows[i][j] *= (i == ULM_Y) != (j == ULM_Y) ? -1 : 1;
}
