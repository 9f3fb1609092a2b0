#include "base/numeric.h"

#include <math.h>

bool ulm_cholesky(int n, double *matrix) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double rest = matrix[i * n + j];
            for (int k = 0; k < j; k++)
                rest -= matrix[i * n + k] * matrix[j * n + k];
            if (j == i && !(rest > 0))
                return false;
            matrix[i * n + j] = j == i ? sqrt(rest) : rest / matrix[j * n + j];
        }
    return true;
}

static void solve_lower(int n, const double *factor, int first, double *vector) {
    for (int i = first; i < n; i++) {
        double rest = vector[i];
        for (int k = first; k < i; k++)
            rest -= factor[i * n + k] * vector[k];
        vector[i] = rest / factor[i * n + i];
    }
}

void ulm_cholesky_solve(int n, const double *factor, double *vector) {
    solve_lower(n, factor, 0, vector);
    for (int i = n - 1; i >= 0; i--) {
        vector[i] /= factor[i * n + i];
        for (int k = 0; k < i; k++)
            vector[k] -= factor[i * n + k] * vector[i];
    }
}

double ulm_cholesky_variance(int n, const double *factor, int index) {
    double column[64] = {0}, sum = 0;
    column[index] = 1;
    solve_lower(n, factor, index, column);
    for (int i = index; i < n; i++)
        sum += column[i] * column[i];
    return sum;
}

/* Hoare's selection. */
double ulm_quantile(double *values, size_t count, double share) {
    if (count == 0)
        return NAN;
    const ptrdiff_t wanted = (ptrdiff_t)(share * (double)(count - 1) + 0.5);
    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        const double pivot = values[wanted];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (pivot < values[j])
                j--;
            if (i <= j) {
                const double swapped = values[i];
                values[i++] = values[j];
                values[j--] = swapped;
            }
        }
        low = j < wanted ? i : low;
        high = wanted < i ? j : high;
    }
    return values[wanted];
}

double ulm_distance_to_half(const float *peak, ptrdiff_t stride, ptrdiff_t most) {
    for (ptrdiff_t i = 1; i <= most; i++)
        if (peak[i * stride] < *peak / 2)
            return (double)i -
                   (*peak / 2 - peak[i * stride]) / (peak[(i - 1) * stride] - peak[i * stride]);
    return NAN;
}
