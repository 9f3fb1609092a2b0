#include "stitch/adjust.h"

#include "base/numeric.h"

enum { CORNERS = 8 };

typedef struct {
    int size;
    double *matrix;
} system_factor;

static size_t first_unknown(size_t result) {
    return ULM_TWIST * (result - 1);
}

static void add_tie(const ulm_tie *tie, size_t size, double *matrix, double *right) {
    const size_t ends[2] = {tie->still, tie->moving};
    for (int a = 0; a < 2; a++)
        for (size_t i = 0; i < ULM_TWIST && ends[a] > 0; i++) {
            const size_t row = first_unknown(ends[a]) + i;
            right[row] += (a ? 1 : -1) * tie->equations.right[i];
            for (int b = 0; b < 2; b++)
                for (size_t j = 0; j < ULM_TWIST && ends[b] > 0; j++)
                    matrix[row * size + first_unknown(ends[b]) + j] +=
                        (a == b ? 1 : -1) * tie->equations.matrix[i][j];
        }
}

static double error_of(const system_factor *factor, size_t result, const ulm_sketch *sketch,
                       const ulm_affine *pose) {
    ulm_twist_equations corners = {0};
    for (int c = 0; c < CORNERS; c++) {
        double own[3], at[3];
        ulm_sketch_corner(sketch, c, own);
        ulm_affine_apply(pose, own, at);
        ulm_ask_point(&corners, at, (double[3]){0}, 1.0 / CORNERS);
    }
    double variance = 0;
    for (size_t i = 0; i < ULM_TWIST; i++) {
        g_autofree double *covariances = g_new0(double, factor->size);
        covariances[first_unknown(result) + i] = 1;
        ulm_cholesky_solve(factor->size, factor->matrix, covariances);
        for (size_t j = 0; j < ULM_TWIST; j++)
            variance += corners.matrix[i][j] * covariances[first_unknown(result) + j];
    }
    return sqrt(variance);
}

static double move(const ulm_sketch *sketch, const double twist[ULM_TWIST], ulm_affine *pose) {
    const ulm_affine before = *pose;
    ulm_rigid_move(pose, twist);
    double most = 0;
    for (int c = 0; c < CORNERS; c++) {
        double own[3], from[3], to[3];
        ulm_sketch_corner(sketch, c, own);
        ulm_affine_apply(&before, own, from);
        ulm_affine_apply(pose, own, to);
        most = fmax(most, ulm_distance(from, to));
    }
    return most;
}

bool ulm_adjust_poses(const GArray *ties, const ulm_sketch *sketches, size_t count,
                      bool with_errors, ulm_affine *poses, ulm_pose_step *steps) {
    const size_t size = first_unknown(count);
    g_autofree double *matrix = g_new0(double, size *size), *twists = g_new0(double, size);
    for (guint t = 0; t < ties->len; t++)
        add_tie(&g_array_index(ties, ulm_tie, t), size, matrix, twists);
    if (!ulm_cholesky((int)size, matrix))
        return false;
    ulm_cholesky_solve((int)size, matrix, twists);
    const system_factor factor = {(int)size, matrix};
    steps[0] = (ulm_pose_step){0};
    for (size_t r = 1; r < count; r++) {
        steps[r].moved = move(&sketches[r], twists + first_unknown(r), &poses[r]);
        steps[r].error = with_errors ? error_of(&factor, r, &sketches[r], &poses[r]) : NAN;
    }
    return true;
}
