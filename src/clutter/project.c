/* A plain projection also takes the part of a slow bubble that looks like tissue. That dims and
 * displaces the bubble, and leaves its negative along the whole path in every other frame. So
 * voxels that a bubble crosses are fitted again, with Cauchy's weights. */
#include "clutter/project.h"

#include "base/memory.h"
#include "kernels/kernels.h"

#include <cblas.h>
#include <string.h>

enum { CACHED_VALUES = 1 << 16 }; /* of the volumes, from one product to the next */

/* A voxels x frames matrix, with each frame's voxels together. */
typedef struct {
    float complex *iq;
    size_t voxels, frame_stride;
} chunk;

typedef struct {
    const float complex *vectors;
    size_t frames;
    float complex *shares; /* (vector, voxel) */
    float complex *crossed, *damped;
    float *mean, *mean_log2;
    size_t *chosen;
    ulm_refit_setup setup;
} projector;

static void find_shares(const projector *p, size_t count, chunk y) {
    cblas_cgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, (int)y.voxels, (int)count,
                (int)p->frames, &(float complex){1}, y.iq, (int)y.frame_stride, p->vectors,
                (int)p->frames, &(float complex){0}, p->shares, (int)y.voxels);
}

static void subtract_shares(const projector *p, size_t count, chunk y) {
    cblas_cgemm(CblasColMajor, CblasNoTrans, CblasConjTrans, (int)y.voxels, (int)p->frames,
                (int)count, &(float complex){-1}, p->shares, (int)y.voxels, p->vectors,
                (int)p->frames, &(float complex){1}, y.iq, (int)y.frame_stride);
}

static void measure(const projector *p, chunk y) {
    ulm_best_kernels()->mean_power(y.iq, y.voxels, p->frames, y.frame_stride, p->mean,
                                   p->mean_log2);
}

static size_t choose_crossed(const projector *p, chunk y) {
    size_t count = 0;
    measure(p, y);
    for (size_t v = 0; v < y.voxels; v++) {
        p->chosen[count] = v;
        count += ulm_is_crossed(&p->setup, p->mean[v], p->mean_log2[v]);
    }
    return count;
}

static void refit(const projector *p, size_t count, chunk y) {
    float *scales = p->mean_log2, *weights = p->mean;
    measure(p, y);
    for (size_t v = 0; v < y.voxels; v++) {
        scales[v] = exp2f(-p->mean_log2[v]) / p->setup.outlier_power;
        weights[v] = 0;
    }
    for (size_t f = 0; f < p->frames; f++)
        ulm_best_kernels()->damp_outliers(y.iq + f * y.voxels, scales, y.voxels,
                                          p->damped + f * y.voxels, weights);
    find_shares(p, count, (chunk){p->damped, y.voxels, y.voxels});
    for (size_t k = 0; k < count; k++)
        for (size_t v = 0; v < y.voxels; v++)
            p->shares[k * y.voxels + v] *= ulm_refit_step(&p->setup, p->frames, weights[v]);
    subtract_shares(p, count, y);
}

static void spare_bubbles(const projector *p, size_t count, chunk y) {
    const size_t n = choose_crossed(p, y);
    if (n == 0)
        return;
    for (size_t f = 0; f < p->frames; f++)
        for (size_t i = 0; i < n; i++)
            p->crossed[f * n + i] = y.iq[f * y.frame_stride + p->chosen[i]];
    for (int step = 0; step < p->setup.steps; step++)
        refit(p, count, (chunk){p->crossed, n, n});
    for (size_t f = 0; f < p->frames; f++)
        for (size_t i = 0; i < n; i++)
            y.iq[f * y.frame_stride + p->chosen[i]] = p->crossed[f * n + i];
}

void ulm_project_out(const float complex *vectors, size_t count, size_t n_robust,
                     const ulm_volumes *block) {
    const size_t length = ulm_frame_stride(block), frames = block->frames;
    const size_t most = MAX(CACHED_VALUES / frames / 16 * 16, 64);
    g_autofree float complex *values =
        ulm_buffer(most * (count + 2 * frames), sizeof(float complex));
    g_autofree float *powers = ULM_BUFFER(float, 2 * most);
    g_autofree size_t *chosen = g_new(size_t, most);
    const projector p = {
        vectors,       frames, values + 2 * most * frames, values, values + most * frames, powers,
        powers + most, chosen, ulm_refit_setup_for(frames)};
    for (size_t first = 0; first < length; first += most) {
        const chunk y = {block->iq + first, MIN(most, length - first), length};
        find_shares(&p, count, y);
        subtract_shares(&p, count, y);
        if (n_robust > 0)
            spare_bubbles(&p, n_robust, y);
    }
}
