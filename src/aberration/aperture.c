#include "aberration/aperture.h"

#include "base/numeric.h"

/* Far enough to cross an empty row. */
static void link_element(const ulm_aperture *p, guint from, double *distances_m) {
    double nearest_m = INFINITY;
    for (guint to = 0; to < p->count; to++) {
        distances_m[to] = ulm_distance(p->positions_m[from], p->positions_m[to]);
        nearest_m = distances_m[to] > 0 ? MIN(nearest_m, distances_m[to]) : nearest_m;
    }
    guint next[2] = {from, from};
    for (guint to = 0; to < p->count; to++) {
        if (to == from || distances_m[to] >= 2.1 * nearest_m)
            continue;
        g_array_append_vals(p->links, &(ulm_neighbours){from, to}, 1);
        for (int k = ULM_X; k <= ULM_Y; k++)
            if (p->positions_m[to][k] - p->positions_m[from][k] > 0.8 * distances_m[to] &&
                (next[k] == from || distances_m[to] < distances_m[next[k]]))
                next[k] = to;
    }
    for (int k = ULM_X; k <= ULM_Y; k++)
        g_array_append_vals(p->pairs, &(ulm_neighbours){from, next[k]}, next[k] != from);
}

static void link_all(ulm_aperture *p) {
    g_autofree double *distances_m = g_new0(double, p->count + 1);
    p->links = ULM_ARRAY(ulm_neighbours);
    p->pairs = ULM_ARRAY(ulm_neighbours);
    for (guint from = 0; from < p->count; from++)
        link_element(p, from, distances_m);
}

ulm_aperture ulm_aperture_new(const ulm_acquisition *a, int index) {
    const bool lines = ulm_is_row_column(a);
    ulm_aperture p = {a, 0, g_new(size_t, a->n_elements),
                      g_malloc_n(a->n_elements, sizeof(double[3]))};
    for (size_t e = 0; e < a->n_elements; e++)
        if (!lines || ulm_line_half_length(a, e, index) > 0) {
            memcpy(p.positions_m[p.count], a->elements[e].position_m, sizeof(double[3]));
            p.elements[p.count++] = e;
        }
    link_all(&p);
    return p;
}

ulm_aperture ulm_aperture_of_sheet(const ulm_delay_sheet *sheet) {
    const size_t row = (size_t)sheet->size[ULM_X];
    ulm_aperture p = {.count = ulm_sheet_nodes(sheet)};
    p.positions_m = g_malloc0_n(p.count, sizeof(double[3]));
    for (size_t i = 0; i < p.count; i++)
        for (int k = ULM_X; k <= ULM_Y; k++) {
            const size_t place = k == ULM_X ? i % row : i / row;
            p.positions_m[i][k] = sheet->origin_m[k] + (double)place * sheet->step_m;
        }
    link_all(&p);
    return p;
}

void ulm_aperture_clear(ulm_aperture *aperture) {
    g_free(aperture->elements);
    g_free(aperture->positions_m);
    g_array_unref(aperture->links);
    g_array_unref(aperture->pairs);
}

static void plane_terms(const ulm_aperture *p, size_t i, double terms[3]) {
    ULM_EACH_AXIS (k)
        terms[k] = k == ULM_Z ? 1 : p->positions_m[i][k] * 1e3;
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
