#include "parallel/eigen.h"
#include "support/testing.h"

TestSuite(eigen, WITH_MPI);

/* Component i of eigenvector k: Fourier's basis, with a phase of its own in each row. */
static double complex known_vector(size_t n, size_t k, size_t i) {
    return ulm_turn((double)(k * i) / (double)n + 0.37 * (double)(i * i)) / sqrt((double)n);
}

static void check_size(size_t n) {
    g_autofree double complex *matrix = ulm_buffer(n * n, sizeof *matrix),
                              *known = ulm_buffer(n * n, sizeof *known);
    g_autofree double *values = g_new0(double, n);
    for (size_t i = 0; i < n * n; i++)
        known[i] = known_vector(n, i / n, i % n);
    for (size_t k = 0; k < n; k++)
        for (size_t column = 0; column < n; column++)
            for (size_t row = column; row < n; row++)
                matrix[column * n + row] +=
                    (double)(n - k) * known[k * n + row] * conj(known[k * n + column]);
    ulm_error err;
    cr_expect_eq(ulm_eigen(MPI_COMM_WORLD, (int)n, matrix, values, &err), ULM_OK);
    double worst = 0;
    for (size_t k = 0; k < n; k++) {
        double complex overlap = 0;
        for (size_t i = 0; i < n; i++)
            overlap += conj(known[k * n + i]) * matrix[k * n + i];
        worst += fabs(values[k] - (double)(n - k)) + fabs(cabs(overlap) - 1);
    }
    cr_expect(worst < 1e-8, "size %zu is off by %g", n, worst);
}

Test(eigen, finds_known_vectors_at_awkward_sizes) {
    const size_t sizes[] = {1, 2, 3, 31, 32, 33, 65, 129, 513};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        check_size(sizes[i]);
}
