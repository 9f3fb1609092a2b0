#include "clutter/svd.h"

#include "base/memory.h"
#include "base/points.h"
#include "base/random.h"
#include "clutter/gpu_clutter.h"
#include "clutter/project.h"
#include "kernels/kernels.h"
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
static size_t sampling_stride(const ulm_field *field, ulm_box region) {
    const size_t voxels = field->components * ulm_box_voxels(region);
    return CLAMP(voxels / (64 * field->frames), 1, 12 * field->components);
}

static bool lies_in(ulm_box region, ulm_box block, size_t index) {
    bool inside = true;
    ULM_EACH_AXIS (k) {
        const int at = block.low[k] + (int)(index % (size_t)block.size[k]);
        inside &= at >= region.low[k] && at < region.low[k] + region.size[k];
        index /= (size_t)block.size[k];
    }
    return inside;
}

static GArray *choose_voxels(const ulm_volumes *block, ulm_box region, size_t stride) {
    const size_t length = ulm_frame_stride(block);
    GArray *voxels = ULM_ARRAY(size_t);
    ulm_random jitter = {length}; /* a fixed stride could fall in step with the rows */
    for (size_t next = 0; next < length; next += stride * RUN) {
        const size_t first = next + ulm_random_bits(&jitter) % stride * RUN;
        for (size_t v = first; v < MIN(first + RUN, length); v++)
            if (lies_in(region, block->box, v))
                g_array_append_val(voxels, v);
    }
    return voxels;
}

/* What stands out from a robust fit of the tissue is the sparse part, and is taken away. */
static void remove_sparse(const ulm_tissue *tissue, size_t frames, size_t count,
                          double complex *samples) {
    const ulm_kernels *kernels = ulm_best_kernels();
    g_autofree float complex *left = ulm_buffer(frames * count, sizeof *left);
    float complex kept[SAMPLES_AT_ONCE];
    float weights[SAMPLES_AT_ONCE], scales[SAMPLES_AT_ONCE];
    for (size_t i = 0; i < frames * count; i++)
        left[i] = (float complex)samples[i / count * SAMPLES_AT_ONCE + i % count];
    ulm_project_out(tissue->vectors, tissue->count, tissue->count,
                    &(ulm_volumes){left, {.size = {(int)count, 1, 1}}, frames, 1});
    kernels->mean_power(left, count, frames, count, weights, scales);
    for (size_t i = 0; i < count; i++)
        scales[i] = exp2f(-scales[i]) / ulm_refit_setup_for(frames).outlier_power;
    for (size_t f = 0; f < frames; f++) {
        kernels->damp_outliers(left + f * count, scales, count, kept, weights);
        for (size_t i = 0; i < count; i++)
            samples[f * SAMPLES_AT_ONCE + i] -= left[f * count + i] - kept[i];
    }
}

/* In double precision: in single, rounding in the tissue's share would swamp the blood's. */
static void find_gram(const ulm_volumes *block, const size_t *voxels, size_t total,
                      const ulm_tissue *guess, double complex *gram) {
    const size_t length = ulm_frame_stride(block), frames = block->frames;
    g_autofree double complex *samples =
        ulm_buffer(frames * SAMPLES_AT_ONCE, sizeof(double complex));
    memset(gram, 0, frames * frames * sizeof *gram);
    for (size_t first = 0; first < total; first += SAMPLES_AT_ONCE) {
        const size_t count = MIN(SAMPLES_AT_ONCE, total - first);
        for (size_t f = 0; f < frames; f++)
            for (size_t i = 0; i < count; i++)
                samples[f * SAMPLES_AT_ONCE + i] = block->iq[f * length + voxels[first + i]];
        if (guess && guess->count > 0)
            remove_sparse(guess, frames, count, samples);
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
static double sum_gram(const ulm_field *field, ulm_box region, const ulm_tissue *guess,
                       double complex *gram) {
    const size_t count = 2 * field->frames * field->frames;
    const double quantum = exact_quantum(field);
    g_autofree double *part = g_new(double, count);
    double sampled = 0;
    for (size_t b = 0; b < field->n_held; b++) {
        const ulm_volumes *block = &field->held[b];
        g_autoptr(GArray) voxels = choose_voxels(block, region, sampling_stride(field, region));
        if (block->on_gpu)
            ulm_gpu_find_gram(block, ULM_ITEMS(voxels, size_t), voxels->len,
                              (double complex *)part);
        else
            find_gram(block, ULM_ITEMS(voxels, size_t), voxels->len, guess, (double complex *)part);
        sampled += voxels->len;
        for (size_t i = 0; i < count; i++)
            ((double *)gram)[i] += rint(part[i] / quantum) * quantum;
    }
    ulm_sum(field->comm, (double *)gram, count);
    ulm_sum(field->comm, &sampled, 1);
    return sampled;
}

ulm_status ulm_decompose(const ulm_field *field, ulm_box region, const ulm_tissue *guess,
                         ulm_spectrum *out, ulm_error *err) {
    const size_t n = field->frames;
    ulm_spectrum_clear(out);
    *out = (ulm_spectrum){n, g_new(double, n), ulm_buffer(n * n, sizeof(double complex))};
    const double sampled = sum_gram(field, region, guess, out->vectors);
    double trace = 0;
    for (size_t k = 0; k < n; k++)
        trace += creal(out->vectors[k * n + k]);
    if (!isfinite(trace)) /* ScaLAPACK would hang */
        return ulm_refuse(err, "the volumes overflow single precision: scale the samples down");
    ULM_TRY(ulm_eigen(field->comm, (int)n, out->vectors, out->powers, err));
    for (size_t k = 0; k < n; k++)
        out->powers[k] /= fmax(sampled, 1);
    return ULM_OK;
}

ulm_removal ulm_removal_by_rank(const ulm_spectrum *spectrum, const ulm_clutter_options *options) {
    const size_t n = spectrum->frames;
    const size_t rank = options->rank < 0 ? spectrum->rank : MIN((size_t)options->rank, n);
    const size_t keep_end =
        options->keep_up_to > 0 ? CLAMP((size_t)options->keep_up_to, rank, n) : n;
    ulm_removal removal = {
        {rank, ulm_buffer((rank + n - keep_end + 1) * n, sizeof(float complex))}};
    for (size_t k = 0; k < n; k++) {
        if (k >= rank && k < keep_end)
            continue;
        for (size_t f = 0; f < n; f++)
            removal.tissue.vectors[removal.count * n + f] =
                (float complex)spectrum->vectors[k * n + f];
        removal.count++;
    }
    return removal;
}

void ulm_remove(const ulm_removal *removal, const ulm_clutter_options *options,
                const ulm_volumes *block) {
    if (removal->count > 0)
        (block->on_gpu ? ulm_gpu_project_out : ulm_project_out)(
            removal->tissue.vectors, removal->count,
            options->spare_bubbles ? removal->tissue.count : 0, block);
}
