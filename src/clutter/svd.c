#include "base/memory.h"
#include "base/random.h"
#include "clutter/clutter.h"
#include "clutter/project.h"
#include "parallel/eigen.h"

#include <cblas.h>
#include <string.h>

enum {
    RUN = 8, /* voxels are sampled a cache line at a time */
    SAMPLES_AT_ONCE = 256,
};

double ulm_clutter_bytes(size_t frames) {
    return (double)frames * (6.0 * (double)frames + SAMPLES_AT_ONCE) * sizeof(double complex);
}

/* Tissue is so far above the noise that a sample of the voxels finds its vectors as well as all
 * would. One run in twelve still meets every bright spot. */
static size_t sampling_stride(const ulm_field *field) {
    const size_t voxels = field->components * ulm_box_voxels(field->blocks.whole);
    return CLAMP(voxels / (64 * field->frames), 1, 12 * field->components);
}

/* In double precision: in single, rounding in the tissue's share would swamp the blood's. */
static size_t add_to_gram(const ulm_volumes *block, size_t stride, double complex *gram) {
    const size_t length = ulm_frame_stride(block), frames = block->frames;
    g_autofree double complex *samples =
        ulm_buffer(frames * SAMPLES_AT_ONCE, sizeof(double complex));
    ulm_random jitter = {length}; /* a fixed stride could fall in step with the rows */
    size_t total = 0;
    for (size_t next = 0; next < length;) {
        size_t voxels[SAMPLES_AT_ONCE], count = 0;
        for (; next < length && count + RUN <= SAMPLES_AT_ONCE; next += stride * RUN) {
            const size_t first = next + ulm_random_bits(&jitter) % stride * RUN;
            for (size_t v = first; v < MIN(first + RUN, length); v++)
                voxels[count++] = v;
        }
        for (size_t f = 0; f < frames; f++)
            for (size_t i = 0; i < count; i++)
                samples[f * SAMPLES_AT_ONCE + i] = block->iq[f * length + voxels[i]];
        cblas_zherk(CblasColMajor, CblasLower, CblasConjTrans, (int)frames, (int)count, 1, samples,
                    SAMPLES_AT_ONCE, 1, gram, (int)frames);
        total += count;
    }
    return total;
}

ulm_status ulm_clutter_filter(ulm_field *field, const ulm_clutter_options *options, size_t *rank,
                              double *singular_values, ulm_error *err) {
    const size_t n = field->frames;
    g_autofree double complex *matrix = ulm_buffer(n * n, sizeof(double complex));
    double sampled = 0, trace = 0;
    for (size_t i = 0; i < field->n_held; i++)
        sampled += (double)add_to_gram(&field->held[i], sampling_stride(field), matrix);
    ulm_sum(field->comm, (double *)matrix, 2 * n * n);
    ulm_sum(field->comm, &sampled, 1);
    for (size_t k = 0; k < n; k++)
        trace += creal(matrix[k * n + k]);
    if (!isfinite(trace)) /* ScaLAPACK would hang */
        return ulm_refuse(err, "the volumes overflow single precision: scale the samples down");
    ULM_TRY(ulm_eigen(field->comm, (int)n, matrix, singular_values, err));

    *rank = options->rank < 0 ? ulm_tissue_rank(singular_values, n) : MIN((size_t)options->rank, n);
    const size_t keep_end = options->keep_up_to > 0 ? (size_t)options->keep_up_to : n;
    g_autofree float complex *removed = ulm_buffer(n * n, sizeof(float complex));
    size_t n_removed = 0;
    for (size_t k = 0; k < n; k++) {
        singular_values[k] = sqrt(fmax(singular_values[k], 0) / sampled);
        if (k >= *rank && k < keep_end)
            continue;
        for (size_t f = 0; f < n; f++)
            removed[n_removed * n + f] = (float complex)matrix[k * n + f];
        n_removed++;
    }
    for (size_t i = 0; i < field->n_held && n_removed > 0; i++)
        ulm_project_out(removed, n_removed, options->spare_bubbles ? *rank : 0, &field->held[i]);
    return ULM_OK;
}
