/* A regression filter: it removes the polynomials up to a degree, and so has no transient at the
 * ends of an ensemble. */
#include "base/memory.h"
#include "clutter/svd.h"

#include <cblas.h>

/* Makes row `degree` from those before it. */
static void next_polynomial(size_t frames, size_t degree, double *rows) {
    const int n = (int)frames;
    double *row = rows + degree * frames;
    for (size_t f = 0; f < frames; f++)
        row[f] = degree ? (row - frames)[f] * ((double)f - (double)(frames - 1) / 2) : 1;
    for (const double *before = rows; before < row; before += frames)
        cblas_daxpy(n, -cblas_ddot(n, before, 1, row, 1), before, 1, row, 1);
    cblas_dscal(n, 1 / cblas_dnrm2(n, row, 1), row, 1);
}

/* Of the first `rank` singular vectors. */
static double tissue_along(const ulm_spectrum *s, size_t rank, const double *row) {
    double power = 0;
    for (size_t k = 0; k < rank; k++) {
        double complex share = 0;
        for (size_t f = 0; f < s->frames; f++)
            share += row[f] * s->vectors[k * s->frames + f];
        power += s->powers[k] * creal(share * conj(share));
    }
    return power;
}

ulm_removal ulm_removal_by_frequency(const ulm_spectrum *s, const ulm_clutter_options *options) {
    const size_t n = s->frames, rank = s->rank;
    const bool automatic = isnan(options->cutoff_hz);
    /* Mid-ensemble, degree d turns d / pi times in all the frames. */
    const double asked = ceil(M_PI * options->cutoff_hz / options->frame_rate_hz * (double)n);
    const size_t most = automatic ? n / 2 : (size_t)fmin(asked, (double)n - 1);
    double tissue = 0, rest = 0;
    for (size_t k = 0; k < n; k++)
        *(k < rank ? &tissue : &rest) += fmax(s->powers[k], 0);
    g_autofree double *rows = g_new(double, (most + 1) * n);
    size_t count = 0;
    for (; count < most && (!automatic || tissue > 0.05 * rest); count++) {
        next_polynomial(n, count, rows);
        tissue -= tissue_along(s, rank, rows + count * n);
    }
    const ulm_removal removal = {{count, ulm_buffer((count + 1) * n, sizeof(float complex))},
                                 count};
    for (size_t i = 0; i < count * n; i++)
        removal.tissue.vectors[i] = (float)rows[i];
    return removal;
}
