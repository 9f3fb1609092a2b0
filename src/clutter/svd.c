#include "base/memory.h"
#include "base/points.h"
#include "base/random.h"
#include "clutter/clutter.h"
#include "clutter/gpu_clutter.h"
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

static GArray *choose_voxels(size_t length, size_t stride) {
    GArray *voxels = ULM_ARRAY(size_t);
    ulm_random jitter = {length}; /* a fixed stride could fall in step with the rows */
    for (size_t next = 0; next < length; next += stride * RUN) {
        const size_t first = next + ulm_random_bits(&jitter) % stride * RUN;
        for (size_t v = first; v < MIN(first + RUN, length); v++)
            g_array_append_val(voxels, v);
    }
    return voxels;
}

/* In double precision: in single, rounding in the tissue's share would swamp the blood's. */
static void find_gram(const ulm_volumes *block, const size_t *voxels, size_t total,
                      double complex *gram) {
    const size_t length = ulm_frame_stride(block), frames = block->frames;
    g_autofree double complex *samples =
        ulm_buffer(frames * SAMPLES_AT_ONCE, sizeof(double complex));
    memset(gram, 0, frames * frames * sizeof *gram);
    for (size_t first = 0; first < total; first += SAMPLES_AT_ONCE) {
        const size_t count = MIN(SAMPLES_AT_ONCE, total - first);
        for (size_t f = 0; f < frames; f++)
            for (size_t i = 0; i < count; i++)
                samples[f * SAMPLES_AT_ONCE + i] = block->iq[f * length + voxels[first + i]];
        cblas_zherk(CblasColMajor, CblasLower, CblasConjTrans, (int)frames, (int)count, 1, samples,
                    SAMPLES_AT_ONCE, 1, gram, (int)frames);
    }
}

/* A power of two whose multiples add exactly, up to more than any sum of the blocks' matrices. */
static double exact_quantum(const ulm_field *field) {
    double most = 0;
    for (const ulm_volumes *block = field->held; block < field->held + field->n_held; block++) {
        const float complex *frame = ulm_volume(block, block->frames / 2, 0);
        g_autofree float complex *fetched =
            block->on_gpu ? g_new(float complex, ulm_frame_stride(block)) : NULL;
        if (fetched) {
            ulm_gpu()->download(fetched, frame, ulm_frame_stride(block) * sizeof *frame);
            frame = fetched;
        }
        double energy = 0;
        for (size_t v = 0; v < ulm_frame_stride(block); v++)
            energy += ulm_square(crealf(frame[v])) + ulm_square(cimagf(frame[v]));
        most = fmax(most, energy);
    }
    ULM_SPEND_ON(ULM_WAITING);
    MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_DOUBLE, MPI_MAX, field->comm);
    return exp2(ceil(log2(most * (double)field->blocks.count + 1e-200)) - 50);
}

/* The order of the sum must not matter: localization would magnify a change in the last bit.
 * Returns the number of voxels sampled. */
static double sum_gram(const ulm_field *field, double complex *gram) {
    const size_t count = 2 * field->frames * field->frames;
    const double quantum = exact_quantum(field);
    g_autofree double *part = g_new(double, count);
    double sampled = 0;
    for (size_t b = 0; b < field->n_held; b++) {
        const ulm_volumes *block = &field->held[b];
        g_autoptr(GArray) voxels = choose_voxels(ulm_frame_stride(block), sampling_stride(field));
        (block->on_gpu ? ulm_gpu_find_gram : find_gram)(block, ULM_ITEMS(voxels, size_t),
                                                        voxels->len, (double complex *)part);
        sampled += voxels->len;
        for (size_t i = 0; i < count; i++)
            ((double *)gram)[i] += rint(part[i] / quantum) * quantum;
    }
    ulm_sum(field->comm, (double *)gram, count);
    ulm_sum(field->comm, &sampled, 1);
    return sampled;
}

ulm_status ulm_clutter_filter(ulm_field *field, const ulm_clutter_options *options,
                              ulm_tissue *tissue, double *singular_values, ulm_error *err) {
    const size_t n = field->frames;
    g_autofree double complex *matrix = ulm_buffer(n * n, sizeof(double complex));
    const double sampled = sum_gram(field, matrix);
    double trace = 0;
    for (size_t k = 0; k < n; k++)
        trace += creal(matrix[k * n + k]);
    if (!isfinite(trace)) /* ScaLAPACK would hang */
        return ulm_refuse(err, "the volumes overflow single precision: scale the samples down");
    ULM_TRY(ulm_eigen(field->comm, (int)n, matrix, singular_values, err));

    const size_t rank =
        options->rank < 0 ? ulm_tissue_rank(singular_values, n) : MIN((size_t)options->rank, n);
    const size_t keep_end = options->keep_up_to > 0 ? (size_t)options->keep_up_to : n;
    g_autofree float complex *removed = ulm_buffer(n * n, sizeof(float complex));
    size_t n_removed = 0;
    for (size_t k = 0; k < n; k++) {
        singular_values[k] = sqrt(fmax(singular_values[k], 0) / sampled);
        if (k >= rank && k < keep_end)
            continue;
        for (size_t f = 0; f < n; f++)
            removed[n_removed * n + f] = (float complex)matrix[k * n + f];
        n_removed++;
    }
    for (size_t i = 0; i < field->n_held && n_removed > 0; i++)
        (field->held[i].on_gpu ? ulm_gpu_project_out : ulm_project_out)(
            removed, n_removed, options->spare_bubbles ? rank : 0, &field->held[i]);
    ulm_tissue_clear(tissue);
    *tissue = (ulm_tissue){rank, g_memdup2(removed, rank * n * sizeof *removed)};
    return ULM_OK;
}
