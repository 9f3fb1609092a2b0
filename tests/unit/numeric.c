#include "base/numeric.h"
#include "support/testing.h"

static int rising(const void *a, const void *b) {
    return ULM_ORDER(*(const double *)a, *(const double *)b);
}

Test(numeric, quantile_matches_sorting) {
    ulm_random random = {1};
    cr_expect(isnan(ulm_quantile(NULL, 0, 0.5)));
    for (size_t trial = 0; trial < 1000; trial++) {
        double values[40], sorted[40];
        const size_t count = 1 + trial % 40, place = random_below(&random, count);
        for (size_t i = 0; i < count; i++)
            values[i] = sorted[i] = (double)random_below(&random, trial % 3 ? 1000 : 3);
        qsort(sorted, count, sizeof *sorted, rising);
        expect_near(ulm_quantile(values, count, (double)place / (double)MAX(count - 1, 1)),
                    sorted[place], 0);
    }
}

Test(numeric, cholesky_solves_and_inverts) {
    double matrix[9] = {2, -1, 0, -1, 2, -1, 0, -1, 2}, vector[3] = {0, 0, 4};
    cr_assert(ulm_cholesky(3, matrix));
    ulm_cholesky_solve(3, matrix, vector);
    expect_near(ulm_distance(vector, (double[]){1, 2, 3}), 0, 1e-12);
    expect_near(ulm_cholesky_variance(3, matrix, 0), 0.75, 1e-12);
    expect_near(ulm_cholesky_variance(3, matrix, 1), 1, 1e-12);
}

Test(numeric, cholesky_refuses_what_is_not_positive_definite) {
    cr_expect_not(ulm_cholesky(2, (double[]){1, 2, 2, 1}));
    cr_expect_not(ulm_cholesky(1, (double[]){NAN}));
}
