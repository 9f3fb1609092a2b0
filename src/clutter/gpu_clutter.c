#include "clutter/gpu_clutter.h"

#include "clutter/project.h"

enum { SAMPLES_AT_ONCE = 4096, SHARES_AT_ONCE = 1 << 23 };

double ulm_gpu_clutter_bytes(size_t frames) {
    return (double)((frames * (frames + SAMPLES_AT_ONCE) + SHARES_AT_ONCE) *
                    sizeof(double complex));
}

void ulm_gpu_find_gram(const ulm_volumes *block, const size_t *voxels, size_t total,
                       double complex *gram) {
    const ulm_gpu_driver *gpu = ulm_gpu();
    const size_t frames = block->frames, square = frames * frames;
    double complex *sum = ulm_gpu_scratch((square + (frames + 1) * SAMPLES_AT_ONCE) * sizeof *sum);
    double complex *samples = sum + square;
    size_t *chosen = (size_t *)(samples + frames * SAMPLES_AT_ONCE);
    gpu->zero(sum, square * sizeof *sum);
    for (size_t first = 0; first < total; first += SAMPLES_AT_ONCE) {
        const size_t count = MIN(SAMPLES_AT_ONCE, total - first);
        gpu->upload(chosen, voxels + first, count * sizeof *chosen);
        gpu->gather(frames * count,
                    &(ulm_gather_arguments){(ulm_pair *)block->iq, chosen, count,
                                            ulm_frame_stride(block), (double *)samples});
        gpu->add_gram(frames, count, samples, sum);
    }
    gpu->download(gram, sum, square * sizeof *sum);
}

void ulm_gpu_project_out(const float complex *vectors, size_t count, size_t n_robust,
                         const ulm_volumes *block) {
    const ulm_gpu_driver *gpu = ulm_gpu();
    const size_t length = ulm_frame_stride(block), frames = block->frames;
    const size_t most = MIN(SHARES_AT_ONCE / count, length);
    ulm_pair *sent = ulm_gpu_scratch(count * (frames + most) * sizeof *sent),
             *shares = sent + count * frames;
    gpu->upload(sent, vectors, count * frames * sizeof *sent);
    for (size_t first = 0; first < length; first += most) {
        const size_t voxels = MIN(most, length - first);
        const ulm_gpu_matrix y = {block->iq + first, 'N', length}, s = {shares, 'N', voxels};
        gpu->multiply(
            &(ulm_gpu_product){voxels, count, frames, 1, 1, 0, y, {sent, 'N', frames}, s});
        gpu->multiply(
            &(ulm_gpu_product){voxels, frames, count, 1, -1, 1, s, {sent, 'C', frames}, y});
        if (n_robust > 0)
            gpu->refit(voxels,
                       &(ulm_refit_arguments){y.values, voxels, frames, length, sent, n_robust,
                                              shares, ulm_refit_setup_for(frames)});
    }
}
