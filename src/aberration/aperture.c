#include "aberration/aperture.h"

#include "base/numeric.h"

static const double *position_of(const ulm_aperture *p, size_t i) {
    return p->acquisition->elements[p->elements[i]].position_m;
}

/* Far enough to cross an empty row. */
static void link_element(const ulm_aperture *p, guint from, double *distances_m) {
    double nearest_m = INFINITY;
    for (guint to = 0; to < p->count; to++) {
        distances_m[to] = ulm_distance(position_of(p, from), position_of(p, to));
        nearest_m = distances_m[to] > 0 ? MIN(nearest_m, distances_m[to]) : nearest_m;
    }
    for (guint to = 0; to < p->count; to++)
        if (to != from && distances_m[to] < 2.1 * nearest_m)
            g_array_append_vals(p->links, &(ulm_neighbours){from, to}, 1);
}

ulm_aperture ulm_aperture_new(const ulm_acquisition *a, int index) {
    const bool lines = ulm_is_row_column(a);
    ulm_aperture p = {a, 0, g_new(size_t, a->n_elements), ULM_ARRAY(ulm_neighbours)};
    g_autofree double *distances_m = g_new(double, a->n_elements);
    for (size_t e = 0; e < a->n_elements; e++)
        if (!lines || ulm_line_half_length(a, e, index) > 0)
            p.elements[p.count++] = e;
    for (guint from = 0; from < p.count; from++)
        link_element(&p, from, distances_m);
    return p;
}

void ulm_aperture_clear(ulm_aperture *aperture) {
    g_free(aperture->elements);
    g_array_unref(aperture->links);
}

static void plane_terms(const ulm_aperture *p, size_t i, double terms[3]) {
    ULM_EACH_AXIS (k)
        terms[k] = k == ULM_Z ? 1 : position_of(p, i)[k] * 1e3;
}

void ulm_aperture_level(const ulm_aperture *p, const bool *counted, double *values) {
    double normal[9] = {1e-9, 0, 0, 0, 1e-9, 0, 0, 0, 1e-9}, plane[3] = {0}, terms[3];
    for (size_t i = 0; i < p->count; i++) {
        plane_terms(p, i, terms);
        for (int j = 0; j < 9; j++)
            normal[j] += counted[i] * terms[j / 3] * terms[j % 3];
        ULM_EACH_AXIS (k)
            plane[k] += counted[i] * terms[k] * values[i];
    }
    if (!ulm_cholesky(3, normal))
        return;
    ulm_cholesky_solve(3, normal, plane);
    for (size_t i = 0; i < p->count; i++) {
        plane_terms(p, i, terms);
        values[i] -= ulm_dot(plane, terms);
    }
}
