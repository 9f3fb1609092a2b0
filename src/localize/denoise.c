#include "localize/denoise.h"

enum { SEARCH = 2, PATCH = 7 };

static float similar_mean(const ulm_canvas *canvas, const float *centre) {
    const ptrdiff_t row = (ptrdiff_t)canvas->stride[ULM_Y],
                    plane = (ptrdiff_t)canvas->stride[ULM_Z];
    const ptrdiff_t patch[PATCH] = {0, -1, 1, -row, row, -plane, plane};
    float sum = 0, total = 0;
    for (ptrdiff_t z = -SEARCH; z <= SEARCH; z++)
        for (ptrdiff_t y = -SEARCH; y <= SEARCH; y++)
            for (ptrdiff_t x = -SEARCH; x <= SEARCH; x++) {
                const float *other = centre + x + y * row + z * plane;
                float unlike = 0; /* about 1 if only the noise differs */
                for (size_t i = 0; i < PATCH; i++)
                    unlike += (other[patch[i]] - centre[patch[i]]) *
                              (other[patch[i]] - centre[patch[i]]) / PATCH;
                const float weight = unlike < 4 ? expf(-2 * unlike) : 0;
                sum += weight * *other;
                total += weight;
            }
    return sum / total;
}

void ulm_denoise_sites(ulm_sites *sites, float complex *volume) {
    const float noise_level = 3;
    g_autofree float *magnitudes = g_new(float, sites->canvas.length);
    for (size_t i = 0; i < sites->canvas.length; i++)
        magnitudes[i] = sqrtf(ulm_power(volume[i]));
    const size_t count =
        ulm_best_kernels()->find_above(volume, sites->canvas.length, noise_level, sites->found);
    for (size_t i = 0; i < count; i++) {
        const float *magnitude = magnitudes + sites->found[i];
        volume[sites->found[i]] *= similar_mean(&sites->canvas, magnitude) / *magnitude;
    }
}
