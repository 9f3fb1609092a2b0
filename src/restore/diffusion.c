/* With the matched beamformer B = H^H, both B H and B B^H are V L V^H. So DRUS has the singular
 * values L, and takes the beamformed noise for white; WDRUS, whitened by L^(-1/2) V^H, has L^(1/2).
 * At each level of noise, a mode that the data know better than that is taken from them, and the
 * others from the denoiser.
 *
 * What the data add to the denoised image, V L^-1 V^H (b - B H x), is solved on the whole image, so
 * that side lobes cross the patches' borders. The patches' modes then only choose among it. All
 * noise is drawn anew at each step: DDRM's eta is 1, which is sharper here than its usual 0.85. */
#include "restore/diffusion.h"

#include "base/points.h"
#include "restore/denoiser.h"

#include <cblas.h>
#include <string.h>

enum { CORRECTION, NOISE, PARTS };

typedef struct {
    const ulm_basis *basis;
    bool whitened;
    float largest, level;
    ulm_lanes *parts[PARTS];
} step;

/* How well the data know a mode. DRUS gives all the noise of a typical one. */
static float noise_of(const step *s, float eigenvalue) {
    return s->whitened ? 1 / sqrtf(eigenvalue) : sqrtf(s->largest / 3) / eigenvalue;
}

/* A mode that the data know takes their correction, and only the noise that they do not bring. */
static void add_patch(const step *s, size_t patch, size_t first_mode, ulm_lanes *image) {
    const ulm_patches *patches = &s->basis->patches;
    const ulm_box box = ulm_patch_box(patches, patch);
    const float *eigenvalues = ULM_ITEMS(s->basis->values, float) + first_mode;
    const float complex one = 1, zero = 0,
                        *vectors = ULM_ITEMS(s->basis->vectors, float complex) +
                                   first_mode * patches->voxels;
    const int n = (int)patches->voxels, width = PARTS * ULM_LANE_FRAMES;
    int known = 0;
    while (known < (int)g_array_index(s->basis->counts, uint32_t, patch) &&
           noise_of(s, eigenvalues[known]) <= s->level)
        known++;
    g_autofree ulm_lanes(*values)[PARTS] = ulm_buffer(patches->voxels, sizeof *values),
               (*modes)[PARTS] = ulm_buffer(patches->voxels, sizeof *modes);
    g_autofree float *window = g_new(float, patches->voxels);
    g_autofree size_t *places = g_new0(size_t, patches->voxels);
    ulm_patch_window(patches, patch, window);
    ULM_EACH_ROW (box, y, z)
        for (int x = box.low[0]; x < box.low[0] + box.size[0]; x++)
            places[ulm_box_index(box, x, y, z)] = ulm_box_index(patches->whole, x, y, z);
    const ulm_kernels *kernels = ulm_best_kernels();
    for (int v = 0; v < n; v++)
        for (int part = 0; part < PARTS; part++)
            kernels->add_scaled(&s->parts[part][places[v]], 1, window[v], &values[v][part]);
    cblas_cgemm(CblasRowMajor, CblasConjNoTrans, CblasNoTrans, known, width, n, &one, vectors, n,
                values, width, &zero, modes, width);
    for (int mode = 0; mode < known; mode++) {
        const float brought = noise_of(s, eigenvalues[mode]);
        kernels->add_scaled(&modes[mode][NOISE], 1,
                            sqrtf((s->level - brought) * (s->level + brought)) - s->level,
                            modes[mode]);
    }
    cblas_cgemm(CblasRowMajor, CblasTrans, CblasNoTrans, n, ULM_LANE_FRAMES, known, &one, vectors,
                n, modes, width, &zero, values, width);
    for (int v = 0; v < n; v++)
        kernels->add_scaled(values[v], 1, window[v], &image[places[v]]);
}

void ulm_sample_by_diffusion(const ulm_problem *p, const ulm_basis *basis, bool whitened,
                             ulm_random random, ulm_lanes *x) {
    const size_t n = p->model->voxels;
    g_autofree ulm_lanes *correction = ULM_BUFFER(ulm_lanes, n), *work = ULM_BUFFER(ulm_lanes, n);
    step s = {basis, whitened, (float)p->model->largest, 0, {correction, work}};
    const double lowest = 1 / sqrt(p->model->largest);
    const double highest = lowest + 2 * ulm_lanes_peak(p->b, n).lane[0] / p->model->largest;
    for (int i = 0; i < p->iterations; i++) {
        s.level = (float)(highest * pow(lowest / highest, (i + 1.0) / p->iterations));
        ulm_misfit(p, x, work);
        ulm_conjugate_gradients(&(ulm_system){p->model, p->ridge}, 4,
                                memset(correction, 0, n * sizeof *x), work);
        ulm_lanes_draw_noise(&random, n, work);
        ulm_lanes_add(x, ulm_in_all_lanes(s.level), work, n, x);
        for (size_t patch = 0, first_mode = 0; patch < basis->patches.count; patch++) {
            add_patch(&s, patch, first_mode, x);
            first_mode += g_array_index(basis->counts, uint32_t, patch);
        }
        ulm_denoise_images(p->parameters, p->model->box, ulm_in_all_lanes(s.level), x);
    }
}
