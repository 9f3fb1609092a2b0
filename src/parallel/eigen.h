#pragma once
#include "parallel/world.h"

#include <complex.h>

/** Solves a Hermitian n x n eigenproblem with ScaLAPACK. Every rank gives the same finite matrix
 *  (column-major; the lower triangle counts), and gets in its place the eigenvectors, as columns,
 *  largest eigenvalue first. Collective. */
ulm_status ulm_eigen(MPI_Comm comm, int n, double complex *matrix, double *values, ulm_error *err);
