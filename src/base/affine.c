#include "base/affine.h"

ulm_affine ulm_rotation(const double quaternion[4]) {
    const double a = quaternion[0], b = quaternion[1], c = quaternion[2], d = quaternion[3];
    return (ulm_affine){{{1 - 2 * (c * c + d * d), 2 * (b * c - a * d), 2 * (b * d + a * c)},
                         {2 * (b * c + a * d), 1 - 2 * (b * b + d * d), 2 * (c * d - a * b)},
                         {2 * (b * d - a * c), 2 * (c * d + a * b), 1 - 2 * (b * b + c * c)}}};
}

ulm_affine ulm_affine_after(const ulm_affine *second, const ulm_affine *first) {
    ulm_affine both = {0};
    ULM_EACH_AXIS (i) {
        for (int j = 0; j < 4; j++)
            ULM_EACH_AXIS (k)
                both.rows[i][j] += second->rows[i][k] * first->rows[k][j];
        both.rows[i][3] += second->rows[i][3];
    }
    return both;
}

bool ulm_affine_invert(const ulm_affine *map, ulm_affine *inverse) {
    const double(*m)[4] = map->rows;
    double cofactors[3][3];
    ULM_EACH_AXIS (i)
        ULM_EACH_AXIS (j) {
            const int i1 = (i + 1) % 3, i2 = (i + 2) % 3, j1 = (j + 1) % 3, j2 = (j + 2) % 3;
            cofactors[i][j] = m[i1][j1] * m[i2][j2] - m[i1][j2] * m[i2][j1];
        }
    const double determinant = ulm_dot(m[0], cofactors[0]);
    bool finite = true;
    ULM_EACH_AXIS (i) {
        ULM_EACH_AXIS (j)
            inverse->rows[i][j] = cofactors[j][i] / determinant;
        inverse->rows[i][3] = -ulm_dot(inverse->rows[i], (double[]){m[0][3], m[1][3], m[2][3]});
        finite &= isfinite(inverse->rows[i][3]) != 0;
    }
    return finite &&
           fabs(determinant) > 1e-9 * ulm_length(m[0]) * ulm_length(m[1]) * ulm_length(m[2]);
}
