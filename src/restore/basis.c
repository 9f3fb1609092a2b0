#include "restore/basis.h"

#include "base/points.h"
#include "base/progress.h"
#include "parallel/eigen.h"

enum { MOST_IN_ONE = 1600 };
static const double weakest = 1e-3; /* mode, over the strongest of all */

ulm_patches ulm_patches_of(ulm_box whole) {
    const bool planar = whole.size[0] == 1 || whole.size[1] == 1;
    const int side = ulm_box_voxels(whole) <= MOST_IN_ONE ? INT_MAX
                     : planar                             ? 16
                                                          : 6,
              overlap = planar ? 4 : 1;
    ulm_patches p = {whole, .count = 1, 1};
    ULM_EACH_AXIS (k) {
        p.size[k] = MIN(side, whole.size[k]);
        p.along[k] =
            1 + (int)ulm_divide_up((size_t)(whole.size[k] - p.size[k]), (size_t)(side - overlap));
        p.count *= (size_t)p.along[k];
        p.voxels *= (size_t)p.size[k];
    }
    return p;
}

static int start_along(const ulm_patches *p, int axis, int index) {
    return index * (p->whole.size[axis] - p->size[axis]) / MAX(p->along[axis] - 1, 1);
}

ulm_box ulm_patch_box(const ulm_patches *p, size_t patch) {
    ulm_box box;
    ULM_EACH_AXIS (k) {
        box.low[k] = start_along(p, k, (int)(patch % (size_t)p->along[k]));
        box.size[k] = p->size[k];
        patch /= (size_t)p->along[k];
    }
    return box;
}

static double arch(int place, int size) {
    return place >= 0 && place < size ? ulm_square(sin(M_PI * (place + 0.5) / size)) : 0;
}

void ulm_patch_window(const ulm_patches *p, size_t patch, float *window) {
    const ulm_box box = ulm_patch_box(p, patch);
    for (size_t v = 0; v < p->voxels; v++)
        window[v] = 1;
    for (size_t k = 0, stride = 1; k < 3;
         stride *= (size_t)p->size[k], patch /= (size_t)p->along[k], k++) {
        const int index = (int)(patch % (size_t)p->along[k]), size = p->size[k];
        g_autofree float *shares = g_new0(float, (size_t)size);
        for (int i = 0; i < size; i++) {
            double all = 0;
            for (int other = MAX(index - 3, 0); other < MIN(index + 4, p->along[k]); other++)
                all += arch(box.low[k] + i - start_along(p, (int)k, other), size);
            shares[i] = (float)sqrt(arch(i, size) / all);
        }
        for (size_t v = 0; v < p->voxels; v++)
            window[v] *= shares[v / stride % (size_t)size];
    }
}

ulm_basis ulm_basis_new(ulm_box whole) {
    const ulm_patches patches = ulm_patches_of(whole);
    return (ulm_basis){patches, ULM_ARRAY(uint32_t), ULM_ARRAY(float),
                       g_array_new(false, false, (guint)(patches.voxels * sizeof(float complex)))};
}

void ulm_basis_clear(ulm_basis *basis) {
    g_clear_pointer(&basis->counts, g_array_unref);
    g_clear_pointer(&basis->values, g_array_unref);
    g_clear_pointer(&basis->vectors, g_array_unref);
}

static ulm_status add_patch(MPI_Comm comm, const ulm_echo_model *model, size_t patch,
                            ulm_basis *basis, ulm_error *err) {
    const size_t n = basis->patches.voxels;
    g_autofree double complex *matrix = ulm_buffer(n * n, sizeof *matrix);
    g_autofree double *values = g_new(double, n);
    g_autofree float complex *vector = g_malloc_n(n, sizeof *vector);
    ulm_model_block(model, ulm_patch_box(&basis->patches, patch), matrix);
    ULM_TRY(ulm_eigen(comm, (int)n, matrix, values, err));
    uint32_t kept = 0;
    for (; kept < n && values[kept] > weakest * model->largest; kept++) {
        for (size_t i = 0; i < n; i++)
            vector[i] = (float complex)matrix[kept * n + i];
        g_array_append_vals(basis->values, &(float){(float)values[kept]}, 1);
        g_array_append_vals(basis->vectors, vector, 1);
    }
    g_array_append_val(basis->counts, kept);
    return ULM_OK;
}

ulm_status ulm_find_basis(MPI_Comm comm, const ulm_echo_model *model, const ulm_listener *listener,
                          ulm_basis *basis, ulm_error *err) {
    const size_t count = basis->patches.count, me = (size_t)ulm_rank(comm),
                 ranks = (size_t)ulm_ranks(comm);
    if (count == 1)
        return add_patch(comm, model, 0, basis, err);
    const size_t first = ulm_share(count, me, ranks), end = ulm_share(count, me + 1, ranks);
    const ulm_progress progress = ulm_progress_begin(listener, "decomposing");
    ulm_status status = ULM_OK;
    for (size_t patch = first; patch < end && status == ULM_OK; patch++) {
        status = add_patch(MPI_COMM_SELF, model, patch, basis, err);
        ulm_progress_report(&progress, (double)(patch + 1 - first) / (double)(end - first));
    }
    ULM_TRY(ulm_agree(comm, status, err));
    ulm_gather_all(comm, basis->counts);
    ulm_gather_all(comm, basis->values);
    ulm_gather_all(comm, basis->vectors);
    return ULM_OK;
}

char *ulm_basis_digest(const ulm_echo_model *m) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    const ulm_patches patches = ulm_patches_of(m->box);
    const size_t shots = m->das->compounding->n_shots,
                 channels = m->das->job.acquisition->n_elements;
    const float setup[] = {m->setup.f_number, m->setup.cycles_per_sample, m->setup.element_width};
    g_checksum_update(sum, (const guchar *)setup, sizeof setup);
    g_checksum_update(sum, (const guchar *)patches.size, sizeof patches.size);
    g_checksum_update(sum, (const guchar *)patches.along, sizeof patches.along);
    g_checksum_update(sum, (const guchar *)m->tiles,
                      (gssize)(shots * m->n_tiles * sizeof *m->tiles));
    g_checksum_update(sum, (const guchar *)m->das->heard, (gssize)(shots * channels));
    g_checksum_update(sum, (const guchar *)m->pulse_twice.weights,
                      (gssize)(m->pulse_twice.taps * sizeof(float complex)));
    for (size_t e = 0; e < channels; e++)
        g_checksum_update(sum, (const guchar *)&m->das->elements[e], sizeof(float[5]));
    return g_strdup(g_checksum_get_string(sum));
}
