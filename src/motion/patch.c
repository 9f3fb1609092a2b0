/* Lucas and Kanade's steps, with the derivatives taken once, on the patch. */
#include "motion/patch.h"

#include "base/numeric.h"
#include "gpu/gpu.h"
#include "localize/canvas.h"

#include <cblas.h>

enum { UNKNOWNS = ULM_PATCH_UNKNOWNS, MARGIN = ULM_TAPS / 2, MOST_STEPS = 6 };

void ulm_scenery_copy(const ulm_scenery *from, ulm_box box, float complex *out) {
    for (const ulm_piece *p = from->pieces; p < from->pieces + from->count; p++) {
        const ulm_box part = ulm_box_overlap(p->part, box);
        if (ulm_box_voxels(part) == 0)
            continue;
        g_autofree float complex *fetched =
            p->on_gpu ? g_new(float complex, ulm_box_voxels(part)) : NULL;
        if (fetched)
            ulm_gpu_copy(part, &(ulm_volumes){(float complex *)p->iq, p->box, 1, 1, true},
                         &(ulm_volumes){fetched, part, 1, 1});
        ulm_box_copy(part, fetched ? fetched : p->iq, fetched ? part : p->box, out, box);
    }
}

static ulm_box with_margin(ulm_box box) {
    return ulm_box_grow(
        box, (int[]){MARGIN, box.size[ULM_Y] > 1 ? MARGIN : 0, box.size[ULM_Z] > 1 ? MARGIN : 0});
}

/* Gives the box, less a carrier, with room for vectors that run past its end. */
static float complex *demodulated(const ulm_scenery *from, ulm_box box, const double carrier[3]) {
    float complex *values = g_new0(float complex, ulm_box_voxels(box) + 3 * (size_t)ULM_TAPS);
    float complex turns[3][ULM_LARGEST_PATCH + 2 * MARGIN];
    ulm_scenery_copy(from, box, values);
    ULM_EACH_AXIS (k) {
        const float complex step = cexpf(-I * (float)carrier[k]);
        for (int i = 0; i < box.size[k]; i++)
            turns[k][i] = i ? turns[k][i - 1] * step : 1;
    }
    ULM_EACH_ROW (box, y, z) {
        float complex *row = values + ulm_box_index(box, box.low[ULM_X], y, z);
        const float complex turn = turns[1][y - box.low[1]] * turns[2][z - box.low[2]];
        for (int x = 0; x < box.size[ULM_X]; x++)
            row[x] *= turn * turns[0][x];
    }
    return values;
}

static void measure_carrier(const ulm_scenery *from, ulm_patch *patch) {
    const ulm_box outer = with_margin(patch->box), box = patch->box;
    const ulm_canvas canvas = ulm_bare_canvas(outer);
    g_autofree float complex *values = demodulated(from, outer, (double[3]){0});
    ULM_EACH_AXIS (k) {
        double complex sum = 0;
        ULM_EACH_ROW (box, y, z) {
            const float complex *row = values + ulm_box_index(outer, box.low[ULM_X], y, z);
            for (size_t x = 0; x < (size_t)box.size[ULM_X]; x++)
                sum += (double complex)row[x + canvas.stride[k]] * conjf(row[x]);
        }
        patch->carrier[k] = carg(sum);
    }
}

static void fill_basis(const ulm_scenery *from, const ulm_patch *patch) {
    const float differences[3] = {0.84F, -0.26F, 0.06F}; /* true over most of the band */
    const ulm_box outer = with_margin(patch->box), box = patch->box;
    const ulm_canvas canvas = ulm_bare_canvas(outer);
    const size_t voxels = ulm_box_voxels(box);
    g_autofree float complex *values = demodulated(from, outer, patch->carrier);
    float complex *out = patch->basis;
    ULM_EACH_ROW (box, y, z)
        for (int x = box.low[ULM_X]; x < box.low[ULM_X] + box.size[ULM_X]; x++, out++) {
            const float complex *here = values + ulm_box_index(outer, x, y, z);
            const int at[3] = {x, y, z};
            *out = *here;
            ULM_EACH_AXIS (k) {
                for (size_t i = 1; i <= G_N_ELEMENTS(differences); i++)
                    out[(size_t)(1 + k) * voxels] -=
                        differences[i - 1] *
                        (here[i * canvas.stride[k]] - *(here - i * canvas.stride[k]));
                out[(size_t)(4 + k) * voxels] =
                    I * ((float)(at[k] - box.low[k]) - (float)(box.size[k] - 1) / 2) * *here;
            }
        }
}

static float complex inner(int voxels, const float complex *a, const float complex *b) {
    float complex sum = 0;
    cblas_cdotc_sub(voxels, a, 1, b, 1, &sum);
    return sum;
}

ulm_patch ulm_patch_cut(const ulm_scenery *from, ulm_box box) {
    const size_t length = ulm_box_voxels(box);
    const int voxels = (int)length;
    ulm_patch patch = {box, .basis = g_new0(float complex, (1 + UNKNOWNS) * length)};
    measure_carrier(from, &patch);
    fill_basis(from, &patch);
    const float norm = cblas_scnrm2(voxels, patch.basis, 1);
    cblas_csscal((1 + UNKNOWNS) * voxels, 1 / fmaxf(norm, 1e-30F), patch.basis, 1);
    for (size_t i = 0; i < UNKNOWNS; i++) { /* less what a gain could explain */
        float complex *change = patch.basis + (1 + i) * length;
        const float complex shared = -inner(voxels, patch.basis, change);
        cblas_caxpy(voxels, &shared, patch.basis, 1, change, 1);
        for (size_t j = 0; j <= i; j++)
            patch.factor[i * UNKNOWNS + j] =
                crealf(inner(voxels, change, patch.basis + (1 + j) * length)) + (i == j ? 1e-4 : 0);
    }
    if (!(norm > 1e-30F && isfinite(norm)) || !ulm_cholesky(UNKNOWNS, patch.factor))
        ulm_patch_clear(&patch);
    return patch;
}

void ulm_patch_clear(ulm_patch *patch) {
    g_clear_pointer(&patch->basis, g_free);
}

/* False if the patch would leave the scenery. */
static bool resample(const ulm_patch *patch, const ulm_scenery *in, const ulm_match *m,
                     float complex *out) {
    ulm_box moved = patch->box;
    double carrier[3], shift[3];
    ULM_EACH_AXIS (k) {
        const int spare = moved.size[k] > 1; /* the outer taps weigh little */
        if (!(fabs(m->shift[k]) < 1e4))
            return false;
        shift[k] =
            rint(m->shift[k] * 0x1p16) * 0x1p-16; /* so that the interpolator floors it alike */
        moved.low[k] += (int)floor(shift[k]);
        carrier[k] = patch->carrier[k] + m->ramp[k];
        if (moved.low[k] - spare < in->box.low[k] ||
            moved.low[k] + moved.size[k] + 2 * spare > in->box.low[k] + in->box.size[k])
            return false;
    }
    const ulm_canvas from = ulm_bare_canvas(with_margin(moved)), to = ulm_bare_canvas(patch->box);
    g_autofree float complex *values = demodulated(in, from.box, carrier);
    memset(out, 0, ulm_box_voxels(patch->box) * sizeof *out);
    ulm_canvas_add_shifted(ulm_best_kernels(), &from, values, &to, out, patch->box, shift, 1);
    return true;
}

ulm_match ulm_patch_find(const ulm_patch *patch, const ulm_scenery *in, ulm_match start) {
    const int voxels = (int)ulm_box_voxels(patch->box);
    g_autofree float complex *seen = g_new0(float complex, (size_t)voxels + ULM_TAPS);
    ulm_match m = start;
    for (int step = 0; step < MOST_STEPS && patch->basis && resample(patch, in, &m, seen); step++) {
        float complex sums[1 + UNKNOWNS];
        double change[UNKNOWNS];
        for (size_t i = 0; i <= UNKNOWNS; i++)
            sums[i] = inner(voxels, patch->basis + i * (size_t)voxels, seen);
        m.coherence = cabs(sums[0]) / (cblas_scnrm2(voxels, seen, 1) + 1e-30);
        if (!(m.coherence > 0.3))
            break;
        for (size_t i = 0; i < UNKNOWNS; i++)
            change[i] = creal((double complex)sums[1 + i] / sums[0]);
        ulm_cholesky_solve(UNKNOWNS, patch->factor, change);
        ULM_EACH_AXIS (k) {
            m.shift[k] += patch->box.size[k] > 1 ? CLAMP(change[k], -1, 1) : 0;
            m.ramp[k] += CLAMP(change[3 + k], -0.2, 0.2);
        }
        if (ulm_length(change) < 0.05)
            return m;
    }
    start.coherence = 0;
    return start;
}
