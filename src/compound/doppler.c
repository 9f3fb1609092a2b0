/* The phase from frame to frame gives the frequency, side lobes included, but only modulo the frame
 * rate. The alias is the one at which the firings add up to the highest peak nearby. Energy would
 * not tell: off a bubble's centre, the steering of successive firings mimics a Doppler shift. */
#include "compound/doppler.h"

#include "base/memory.h"
#include "kernels/kernels.h"

#include <cblas.h>
#include <string.h>

enum { STEPS_PER_FRAME_RATE = 8, RUN = 256 };

typedef struct {
    const ulm_doppler *doppler;
    bool half_focused;
    size_t entries;       /* of the moments' covariance: (a, b) with b <= a, in that order */
    size_t n_tests;       /* every second candidate; peaks change slowly with the frequency */
    float complex *tests; /* (test, entry): the weights that give the power at that frequency */
    double complex *lags; /* per cell: the sum of each frame times the last one's conjugate */
    float *peaks;         /* (cell, test) */
    float complex *products, *powers; /* scratch: (entry or moment, voxel); (voxel, test) */
} meter;

static void make_tests(const meter *m, const ulm_compounding *c) {
    double complex moments[ULM_MOST_MOMENTS];
    float complex *test = m->tests;
    for (size_t i = 0; i < m->n_tests; i++) {
        const double hz = ulm_candidate_hz(m->doppler, 2 * i);
        /* Noise gives each the same power, so the slower ones are favoured. */
        const double scale = (1 - 0.3 * ulm_square(hz / ulm_candidate_hz(m->doppler, 0))) /
                             ulm_moments_of(c, hz, moments);
        for (size_t a = 0; a < c->components; a++)
            for (size_t b = 0; b <= a; b++)
                *test++ = (float complex)((a == b ? 1 : 2) * scale * conj(moments[a]) * moments[b]);
    }
}

/* For `count` voxels of the window from `first` on, whose cells are given. */
static void add_run(const meter *m, const ulm_volumes *window, size_t first, size_t count,
                    const size_t *cells) {
    const ulm_kernels *kernels = ulm_best_kernels();
    const size_t stride = ulm_frame_stride(window), n_tests = m->n_tests;
    float complex *products = m->products;
    for (size_t a = 0; a < window->components; a++)
        for (size_t b = 0; b <= a; b++, products += RUN)
            kernels->correlate(ulm_volume(window, 0, a) + first, ulm_volume(window, 0, b) + first,
                               count, window->frames, stride, products);
    cblas_cgemm(CblasRowMajor, CblasTrans, CblasTrans, (int)count, (int)n_tests, (int)m->entries,
                &(float complex){1}, m->products, RUN, m->tests, (int)m->entries,
                &(float complex){0}, m->powers, (int)n_tests);
    for (size_t a = 0; a < window->components; a++)
        kernels->correlate(ulm_volume(window, 1, a) + first, ulm_volume(window, 0, a) + first,
                           count, window->frames - 1, stride, m->products + a * RUN);
    for (size_t v = 0; v < count; v++) {
        float *peaks = m->peaks + cells[v] * n_tests;
        for (size_t i = 0; i < n_tests; i++)
            peaks[i] = MAX(peaks[i], crealf(m->powers[v * n_tests + i]));
        for (size_t a = 0; a < window->components; a++)
            m->lags[cells[v]] += m->products[a * RUN + v];
    }
}

static void add_block(const meter *m, const ulm_volumes *window) {
    const ulm_box box = window->box;
    const size_t width = (size_t)box.size[ULM_X];
    g_autofree size_t *cell_along = g_new(size_t, width);
    size_t cells[RUN], first = 0, count = 0;
    for (size_t x = 0; x < width; x++)
        cell_along[x] = ulm_cell_of(&m->doppler->cells, box.low[ULM_X] + (int)x, 0, 0);
    ULM_EACH_ROW (box, y, z)
        for (size_t x = 0, row = ulm_cell_of(&m->doppler->cells, 0, y, z); x < width; x++) {
            cells[count++] = row + cell_along[x];
            if (count < RUN && first + count < ulm_box_voxels(box))
                continue;
            add_run(m, window, first, count, cells);
            first += count;
            count = 0;
        }
}

/* A bubble speaks for the cells around it, where its side lobes are. */
static void share_with_neighbours(const meter *m) {
    const float wide[] = {1, 0.7F, 0.45F, 0.2F, 0.1F, 0.05F},
                narrow[] = {1, 0.12F}; /* by distance */
    const ulm_cells *cells = &m->doppler->cells;
    size_t stride = 1;
    ULM_EACH_AXIS (k) {
        g_autofree double complex *lags = g_memdup2(m->lags, cells->count * sizeof *lags);
        g_autofree float *peaks = g_memdup2(m->peaks, cells->count * m->n_tests * sizeof *peaks);
        const bool is_wide = m->half_focused && k != ULM_Z;
        const size_t along = (size_t)cells->along[k],
                     reach = (is_wide ? G_N_ELEMENTS(wide) : G_N_ELEMENTS(narrow)) - 1;
        for (size_t cell = 0; cell < cells->count; cell++) {
            const size_t at = cell / stride % along;
            for (size_t to = at - MIN(at, reach); to < MIN(at + reach + 1, along); to++) {
                const size_t other = cell + to * stride - at * stride,
                             distance = MAX(to, at) - MIN(to, at);
                const float share = (is_wide ? wide : narrow)[distance];
                m->lags[cell] += distance == 1 ? 0.25 * lags[other] : 0;
                for (size_t i = 0; i < m->n_tests; i++)
                    m->peaks[cell * m->n_tests + i] =
                        MAX(m->peaks[cell * m->n_tests + i], share * peaks[other * m->n_tests + i]);
            }
        }
        stride *= along;
    }
}

static uint8_t likeliest(const meter *m, size_t cell) {
    const size_t count = m->doppler->n_candidates, still = count / 2;
    const float *peaks = m->peaks + cell * m->n_tests;
    const long steps = lround(STEPS_PER_FRAME_RATE * (1 + carg(m->lags[cell]) / (2 * M_PI)));
    size_t best = still;
    float highest = 0;
    for (size_t i = (still + (size_t)steps) % STEPS_PER_FRAME_RATE; i < count;
         i += STEPS_PER_FRAME_RATE) {
        const float peak = peaks[i / 2] + peaks[(i + 1) / 2];
        best = peak > highest ? i : best;
        highest = MAX(highest, peak);
    }
    return (uint8_t)best;
}

static void measure_window(const meter *m, const ulm_field *field, size_t window) {
    const size_t cells = m->doppler->cells.count, frames = MIN(ULM_DOPPLER_FRAMES, field->frames);
    const size_t first = MIN(window * ULM_DOPPLER_FRAMES, field->frames - frames);
    memset(m->lags, 0, cells * sizeof *m->lags);
    memset(m->peaks, 0, cells * m->n_tests * sizeof *m->peaks);
    for (size_t i = 0; i < field->n_held; i++) {
        const ulm_volumes part = ulm_volumes_part(&field->held[i], first, frames);
        add_block(m, &part);
    }
    ulm_sum(field->comm, (double *)m->lags, 2 * cells);
    MPI_Allreduce(MPI_IN_PLACE, m->peaks, (int)(cells * m->n_tests), MPI_FLOAT, MPI_MAX,
                  field->comm);
    share_with_neighbours(m);
    for (size_t cell = 0; cell < cells; cell++)
        m->doppler->chosen[window * cells + cell] = likeliest(m, cell);
}

ulm_doppler ulm_doppler_measure(const ulm_field *field, const ulm_compounding *compounding,
                                const ulm_imaging *imaging, double frame_rate_hz) {
    const size_t windows = ulm_divide_up(field->frames, ULM_DOPPLER_FRAMES);
    const size_t entries = field->components * (field->components + 1) / 2;
    ulm_doppler d = {.cells = ulm_cells_of(imaging, (double[]){2, 2, 2}, INT_MAX),
                     .step_hz = frame_rate_hz / STEPS_PER_FRAME_RATE};
    const double most_steps = ceil(1.2 * compounding->most_doppler_hz / d.step_hz);
    d.n_candidates = 2 * (size_t)CLAMP(most_steps, STEPS_PER_FRAME_RATE / 2.0, 127) + 1;
    d.chosen = g_malloc_n(windows, d.cells.count);
    const size_t n_tests = d.n_candidates / 2 + 1;
    g_autofree float complex *tests = ulm_buffer(n_tests * entries, sizeof *tests);
    g_autofree double complex *lags = ulm_buffer(d.cells.count, sizeof *lags);
    g_autofree float *peaks = ulm_buffer(d.cells.count * n_tests, sizeof *peaks);
    g_autofree float complex *scratch = ulm_buffer(RUN * (entries + n_tests), sizeof *scratch);
    const meter m = {&d,      compounding->half_focused, entries, n_tests, tests, lags, peaks,
                     scratch, scratch + RUN * entries};
    make_tests(&m, compounding);
    for (size_t window = 0; window < windows; window++)
        measure_window(&m, field, window);
    return d;
}
