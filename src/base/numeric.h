/* Small dense arithmetic, for problems too small to repay a call into LAPACK. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stddef.h>

/** A matrix of `count` rows, whose length its user knows. */
typedef struct {
    size_t count;
    double *values;
} ulm_rows;

static inline void ulm_rows_clear(ulm_rows *rows) {
    g_free(rows->values);
    *rows = (ulm_rows){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_rows, ulm_rows_clear)

/** Overwrites the lower triangle of the n x n matrix with its Cholesky factor; false if the matrix
 *  is not positive definite. */
bool ulm_cholesky(int n, double *matrix);

/** Solves with that factor, in place. */
void ulm_cholesky_solve(int n, const double *factor, double *vector);

/** One diagonal entry of the factored matrix's inverse; n is at most 64. */
double ulm_cholesky_variance(int n, const double *factor, int index);

/** The value below which `share` of them lie; reorders them. NaN if there are none. */
double ulm_quantile(double *values, size_t count, double share);

/** The steps from a peak to where it has halved, interpolated; NaN if that is over `most`. */
double ulm_distance_to_half(const float *peak, ptrdiff_t stride, ptrdiff_t most);
