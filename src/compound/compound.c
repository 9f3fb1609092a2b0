#include "compound/compound.h"

#include "compound/align.h"
#include "kernels/kernels.h"

#include <string.h>

/* With g(v) = v / sqrt|v|, XDoppler is g(R) conj(g(C)) for the sums R and C of the two halves, and
 * FMAS is (sum of g(R_i)) (sum of g(C_j)). The roots keep both proportional to the echo. */
static void multiply_halves(const ulm_volumes *block, const ulm_compounding *c) {
    enum { RUN = 1024 };
    const ulm_kernels *kernels = ulm_best_kernels();
    const size_t voxels = ulm_box_voxels(block->box);
    float complex halves[2][RUN];
    for (size_t f = 0; f < block->frames; f++)
        for (size_t first = 0; first < voxels; first += RUN) {
            const size_t count = MIN(RUN, voxels - first);
            memset(halves, 0, sizeof halves);
            for (size_t m = 0; m < c->components; m++)
                kernels->add_roots(ulm_volume(block, f, m) + first, count,
                                   halves[m >= c->n_first_half]);
            for (size_t i = 0; i < count && c->kind == ULM_XDOPPLER; i++)
                halves[1][i] = conjf(halves[1][i]);
            kernels->multiply(halves[0], halves[1], count, ulm_volume(block, f, 0) + first);
        }
}

void ulm_compound(ulm_field *field, const ulm_compounding *compounding, const ulm_imaging *imaging,
                  double frame_rate_hz) {
    if (compounding->kind != ULM_COHERENT) {
        for (size_t i = 0; i < field->n_held; i++)
            multiply_halves(&field->held[i], compounding);
        return;
    }
    g_auto(ulm_doppler) doppler = ulm_doppler_measure(field, compounding, imaging, frame_rate_hz);
    for (size_t i = 0; i < field->n_held; i++)
        ulm_align_firings(&field->held[i], compounding, &doppler, frame_rate_hz);
}
