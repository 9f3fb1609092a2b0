/* Moving tissue ends in a few vectors that are no stronger than a bright, slow bubble's. The
 * spectrum cannot tell them apart, but their images can: tissue is everywhere, and a bubble is not.
 */
#include "base/memory.h"
#include "base/numeric.h"
#include "clutter/svd.h"
#include "gpu/gpu.h"

#include <cblas.h>

enum { KNOWN = 5, MOST_TRIED = 16, LOOK_AHEAD = 6, PLANES = 12 };

/* Of a vector's image. */
typedef struct {
    double voxels, magnitudes, powers;
} sums;

static void add_plane(const ulm_volumes *block, int z, ulm_box region, const ulm_tissue *tried,
                      sums *out) {
    ulm_volumes plane = *block;
    plane.box.low[ULM_Z] = z;
    plane.box.size[ULM_Z] = 1;
    const size_t voxels = ulm_box_voxels(plane.box);
    g_autofree float complex *images = ulm_buffer(voxels * tried->count, sizeof *images);
    g_autofree float complex *fetched =
        block->on_gpu ? ulm_buffer(block->frames * ulm_frame_stride(&plane), sizeof *fetched)
                      : NULL;
    plane.iq = fetched ? fetched : block->iq + (size_t)(z - block->box.low[ULM_Z]) * voxels;
    plane.on_gpu = false;
    if (fetched)
        ulm_gpu_copy(plane.box, block, &plane);
    cblas_cgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, (int)voxels, (int)tried->count,
                (int)block->frames, &(float complex){1}, plane.iq,
                (int)ulm_frame_stride(fetched ? &plane : block), tried->vectors, (int)block->frames,
                &(float complex){0}, images, (int)voxels);
    const ulm_box part = ulm_box_overlap(plane.box, region);
    for (size_t k = 0; k < tried->count; k++)
        ULM_EACH_ROW (part, y, same_z)
            for (int x = part.low[ULM_X]; x < part.low[ULM_X] + part.size[ULM_X]; x++) {
                const double complex value =
                    images[k * voxels + ulm_box_index(plane.box, x, y, same_z)];
                const double power = creal(value * conj(value));
                out[k] = (sums){out[k].voxels + 1, out[k].magnitudes + sqrt(power),
                                out[k].powers + power};
            }
}

/* 0.79 for speckle, and near 0 for one spot. */
static void measure_fills(const ulm_field *field, ulm_box region, const ulm_tissue *tried,
                          double *fills) {
    const int stride = MAX(region.size[ULM_Z] / PLANES, 1);
    g_autofree sums *by_block = g_new0(sums, field->blocks.count * tried->count);
    for (size_t b = 0; b < field->n_held; b++) {
        const ulm_box part = ulm_box_overlap(field->held[b].box, region);
        for (int z = part.low[ULM_Z]; z < part.low[ULM_Z] + part.size[ULM_Z]; z++)
            if (z % stride == stride / 2)
                add_plane(&field->held[b], z, region, tried,
                          by_block + (field->first_held + b) * tried->count);
    }
    ulm_sum(field->comm, (double *)by_block,
            field->blocks.count * tried->count * sizeof(sums) / sizeof(double));
    for (size_t k = 0; k < tried->count; k++) {
        sums all = {0};
        for (const sums *s = by_block + k; s < by_block + field->blocks.count * tried->count;
             s += tried->count)
            all = (sums){all.voxels + s->voxels, all.magnitudes + s->magnitudes,
                         all.powers + s->powers};
        fills[k] = ulm_square(all.magnitudes) / (all.voxels * all.powers + 1e-200);
    }
}

static size_t refine_rank(const ulm_field *field, ulm_box region, const ulm_spectrum *s,
                          size_t rank) {
    const size_t n = s->frames, known = MIN(rank, KNOWN), first = rank - known;
    size_t end = rank;
    while (end < rank + MOST_TRIED && end < n / 2 && end + LOOK_AHEAD < n &&
           s->powers[end] > fmax(2 * s->powers[end + LOOK_AHEAD], 1e-13 * s->powers[0]))
        end++;
    if (rank == 0)
        return rank;
    g_auto(ulm_tissue) tried = {end - first, ulm_buffer((end - first) * n, sizeof(float complex))};
    for (size_t i = 0; i < tried.count * n; i++)
        tried.vectors[i] = (float complex)s->vectors[first * n + i];
    double fills[KNOWN + MOST_TRIED] = {0};
    measure_fills(field, region, &tried, fills);
    double sorted[KNOWN];
    const double usual = ulm_quantile(memcpy(sorted, fills, sizeof sorted), known, 0.5);
    const double least = fmax(0.8 * usual, 0.2);
    while (rank > first + 1 && fills[rank - 1 - first] < 0.2 * usual &&
           s->powers[rank - 1] < 1e-3 * s->powers[0])
        end = --rank;
    while (rank < end && fills[rank - first] > least)
        rank++;
    return rank;
}

void ulm_find_rank(const ulm_field *field, ulm_box region, ulm_spectrum *spectrum) {
    spectrum->rank =
        refine_rank(field, region, spectrum, ulm_tissue_rank(spectrum->powers, spectrum->frames));
}
