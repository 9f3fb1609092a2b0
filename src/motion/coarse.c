#include "motion/coarse.h"

#include "base/memory.h"

#include <fftw3.h>

enum { LONGEST_EDGE = 64 };

ulm_box ulm_coarse_window(const ulm_grid *grid) {
    ulm_box window;
    ULM_EACH_AXIS (k) {
        window.size[k] = MIN(grid->size[k], LONGEST_EDGE);
        window.low[k] = (grid->size[k] - window.size[k]) / 2;
    }
    return window;
}

static void place_of(ulm_box window, size_t index, int place[3]) {
    ULM_EACH_AXIS (k) {
        place[k] = (int)(index % (size_t)window.size[k]);
        index /= (size_t)window.size[k];
    }
}

static void transform(ulm_box window, int direction, float complex *values) {
    fftwf_plan plan = fftwf_plan_dft_3d(window.size[ULM_Z], window.size[ULM_Y], window.size[ULM_X],
                                        values, values, direction, FFTW_ESTIMATE);
    fftwf_execute(plan);
    fftwf_destroy_plan(plan);
}

/* Roots, so that a bright skull counts for little more than the tissue. */
static float complex *spectrum_of(ulm_box window, const double *magnitudes) {
    const size_t voxels = ulm_box_voxels(window);
    float complex *values = ULM_BUFFER(float complex, voxels);
    double mean = 1e-100;
    for (size_t v = 0; v < voxels; v++)
        mean += sqrt(magnitudes[v]) / (double)voxels;
    for (size_t v = 0; v < voxels; v++) {
        double value = sqrt(magnitudes[v]) / mean - 1;
        int place[3];
        place_of(window, v, place);
        ULM_EACH_AXIS (k) {
            const double from_edge = MIN(place[k], window.size[k] - 1 - place[k]) + 0.5;
            value *= fmin(6 * from_edge / window.size[k], 1);
        }
        values[v] = (float)value;
    }
    transform(window, FFTW_FORWARD, values);
    return values;
}

void ulm_coarse_shift(ulm_box window, const double *from, const double *in, double shift[3]) {
    const size_t voxels = ulm_box_voxels(window);
    g_autofree float complex *a = spectrum_of(window, from), *b = spectrum_of(window, in);
    /* Whitened, or the beam's broad outline, which stays with the probe, would win. */
    for (size_t v = 0; v < voxels; v++) {
        b[v] *= conjf(a[v]);
        b[v] /= powf(ulm_power(b[v]) + 1e-20F, 0.4F);
    }
    transform(window, FFTW_BACKWARD, b);
    size_t best = 0;
    for (size_t v = 0; v < voxels; v++)
        best = crealf(b[v]) > crealf(b[best]) ? v : best;
    int place[3];
    place_of(window, best, place);
    ULM_EACH_AXIS (k)
        shift[k] = 2 * place[k] > window.size[k] ? place[k] - window.size[k] : place[k];
}
