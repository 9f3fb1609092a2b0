#include "parallel/eigen.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

/* ScaLAPACK ships no C header. */
int Csys2blacs_handle(MPI_Comm comm);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
void Cblacs_gridexit(int context);
int numroc_(const int *n, const int *block, const int *process, const int *first,
            const int *processes);
void pzheevd_(const char *job, const char *triangle, const int *n, double complex *a, const int *ia,
              const int *ja, const int *a_layout, double *values, double complex *z, const int *iz,
              const int *jz, const int *z_layout, double complex *work, const int *n_work,
              double *real_work, const int *n_real, int *integer_work, const int *n_integer,
              int *info, size_t job_length, size_t triangle_length);

enum {
    BLOCK = 32,
    ROWS_PER_PROCESS = 64, /* with fewer, messages cost more than they save */
    LARGEST_ALONE =
        512, /* up to here one process is about as fast, and gives any team the same bits */
};

typedef struct {
    int context, processes[2], mine[2];
} process_grid;

static int local_count(int n, int process, int processes) {
    return numroc_(&n, &(int){BLOCK}, &process, &(int){0}, &processes);
}

static size_t global_index(const process_grid *grid, int axis, int local) {
    const int block = local / BLOCK * grid->processes[axis] + grid->mine[axis];
    return (size_t)block * BLOCK + (size_t)(local % BLOCK);
}

/* Leaves this process's share of the eigenvectors in `matrix`, and zeros elsewhere. */
static int solve_share(const process_grid *grid, int n, double complex *matrix, double *ascending) {
    const int rows = local_count(n, grid->mine[0], grid->processes[0]);
    const int columns = local_count(n, grid->mine[1], grid->processes[1]);
    const int layout[9] = {1, grid->context, n, n, BLOCK, BLOCK, 0, 0, MAX(rows, 1)};
    /* ScaLAPACK 2.2's own workspace query answers too little, and OpenBLAS reads a column past the
     * end of some arrays. */
    const int np = local_count(MAX(n, BLOCK), 0, grid->processes[0]) + BLOCK;
    const int nq = local_count(MAX(n, BLOCK), 0, grid->processes[1]) + BLOCK;
    const int n_work = n + (np + nq + BLOCK) * BLOCK, n_real = 1 + 9 * n + 3 * np * nq;
    const int n_integer = 7 * n + 8 * grid->processes[1] + 2 + 2 * BLOCK;
    g_autofree double complex *a = ulm_buffer((size_t)np * (size_t)nq, sizeof(double complex));
    g_autofree double complex *z = ulm_buffer((size_t)np * (size_t)nq, sizeof(double complex));
    g_autofree double complex *work = ULM_BUFFER(double complex, (size_t)n_work + (size_t)np);
    g_autofree double *real_work = ULM_BUFFER(double, (size_t)n_real);
    g_autofree int *integer_work = ULM_BUFFER(int, (size_t)n_integer);
    const size_t size = (size_t)n;

    for (int j = 0; j < columns; j++)
        for (int i = 0; i < rows; i++)
            a[j * rows + i] = matrix[global_index(grid, 1, j) * size + global_index(grid, 0, i)];
    const int one = 1;
    int info = 0;
    pzheevd_("V", "L", &n, a, &one, &one, layout, ascending, z, &one, &one, layout, work, &n_work,
             real_work, &n_real, integer_work, &n_integer, &info, 1, 1);
    memset(matrix, 0, size * size * sizeof *matrix);
    for (int j = 0; j < columns; j++)
        for (int i = 0; i < rows; i++)
            matrix[(size - 1 - global_index(grid, 1, j)) * size + global_index(grid, 0, i)] =
                z[j * rows + i];
    return info;
}

/* Each process grid picks its own phase. With one rule, all round to the same single precision. */
static void settle_phase(size_t n, double complex *vector) {
    double complex reference = 0;
    for (size_t i = 0; i < n; i++)
        reference += vector[i] / (double)(i + 1);
    const double complex turn = cexp(-I * carg(reference));
    for (size_t i = 0; i < n; i++)
        vector[i] *= turn;
}

ulm_status ulm_eigen(MPI_Comm comm, int n, double complex *matrix, double *values, ulm_error *err) {
    const size_t size = (size_t)n;
    const int most = n > LARGEST_ALONE ? n / ROWS_PER_PROCESS : 1, handle = Csys2blacs_handle(comm);
    const int rows = MIN((int)sqrt(ulm_ranks(comm)), most);
    const int columns = MIN(ulm_ranks(comm) / rows, most);
    process_grid grid = {.context = handle};
    g_autofree double *ascending = g_new0(double, size);
    int info = 0;
    Cblacs_gridinit(&grid.context, "Row", rows, columns);
    if (ulm_rank(comm) < rows * columns) {
        Cblacs_gridinfo(grid.context, &grid.processes[0], &grid.processes[1], &grid.mine[0],
                        &grid.mine[1]);
        info = solve_share(&grid, n, matrix, ascending);
        Cblacs_gridexit(grid.context);
    } else {
        memset(matrix, 0, size * size * sizeof *matrix);
    }
    Cfree_blacs_system_handle(handle);
    ULM_TRY(ulm_agree(comm, info ? ulm_fail(err, "ScaLAPACK's pzheevd failed (%d)", info) : ULM_OK,
                      err));
    ulm_sum(comm, (double *)matrix, 2 * size * size);
    /* For small matrices only the first process has the right eigenvalues. */
    ulm_broadcast(comm, 0, ascending, size * sizeof *ascending);
    for (size_t k = 0; k < size; k++) {
        values[k] = ascending[size - 1 - k];
        settle_phase(size, matrix + k * size);
    }
    return ULM_OK;
}
