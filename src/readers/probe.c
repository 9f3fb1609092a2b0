#include "readers/probe.h"

/* The axis that some elements are spread along, or -1; and the length that they fill. */
static int spread_of(const ulm_element *elements, size_t count, double *length_m) {
    const ulm_acquisition some = {.n_elements = count, .elements = (ulm_element *)elements};
    double x_m[2], y_m[2];
    ulm_probe_span(&some, ULM_X, x_m);
    ulm_probe_span(&some, ULM_Y, y_m);
    const double width_m = x_m[1] - x_m[0], height_m = y_m[1] - y_m[0];
    *length_m = fmax(width_m, height_m) * (double)count / ((double)count - 1);
    return height_m < 1e-3 * width_m ? ULM_X : width_m < 1e-3 * height_m ? ULM_Y : -1;
}

void ulm_recognize_lines(ulm_acquisition *a) {
    const size_t half = a->n_elements / 2;
    double lengths_m[2];
    if (half < 4 || a->n_elements % 2 || ulm_is_row_column(a))
        return;
    const int across[2] = {spread_of(a->elements, half, &lengths_m[0]),
                           spread_of(a->elements + half, half, &lengths_m[1])};
    for (size_t e = 0;
         e < a->n_elements && across[0] * across[1] == 0 && across[0] + across[1] == 1; e++) {
        double *size_m = a->elements[e].size_m;
        const double pitch_m = lengths_m[e / half] / (double)half,
                     width_m = fmin(size_m[0], size_m[1]);
        size_m[across[e / half]] = width_m > 0 && width_m <= pitch_m ? width_m : 0.9 * pitch_m;
        size_m[1 - across[e / half]] = lengths_m[1 - e / half];
    }
}

size_t ulm_stated_elements(const ulm_stated_probe *p) {
    if (p->positions_m.count > 0 || p->kind == ULM_PROBE_AUTO || isnan(p->elements[0]))
        return p->positions_m.count;
    const size_t nx = (size_t)p->elements[0], ny = (size_t)p->elements[1];
    return p->kind == ULM_MATRIX ? nx * ny : p->kind == ULM_ROW_COLUMN ? nx + ny : nx;
}

static double centred(const ulm_stated_probe *p, int axis, size_t index) {
    const size_t last = (size_t)p->elements[axis] - 1;
    const bool gaps = axis == ULM_Y && p->dead_rows;
    const size_t place = index + (gaps ? index / 8 : 0), end = last + (gaps ? last / 8 : 0);
    return ((double)place - (double)end / 2) * p->pitch_m[axis] *
           (axis == ULM_Y && p->y_falls ? -1 : 1);
}

static ulm_element stated_element(const ulm_stated_probe *p, size_t e) {
    if (p->positions_m.count > 0) {
        const double *at_m = p->positions_m.values + 3 * e;
        return (ulm_element){{at_m[0], at_m[1], at_m[2]}};
    }
    const size_t nx = (size_t)p->elements[ULM_X];
    if (p->kind == ULM_MATRIX)
        return (ulm_element){{centred(p, ULM_X, e % nx), centred(p, ULM_Y, e / nx)}};
    const int across = e < nx ? ULM_X : ULM_Y;
    ulm_element line = {0};
    line.position_m[across] = centred(p, across, e < nx ? e : e - nx);
    if (p->kind == ULM_ROW_COLUMN) {
        line.size_m[across] = 0.9 * p->pitch_m[across];
        line.size_m[1 - across] = p->elements[1 - across] * p->pitch_m[1 - across];
    }
    return line;
}

ulm_status ulm_place_elements(const ulm_stated_probe *p, ulm_acquisition *a, ulm_error *err) {
    const size_t count = ulm_stated_elements(p);
    const bool regular =
        p->kind != ULM_PROBE_AUTO || !isnan(p->elements[0]) || !isnan(p->pitch_m[0]);
    if (p->positions_m.count == 0 && regular && (count == 0 || isnan(p->pitch_m[0])))
        return ulm_refuse(err, "probe.kind, probe.elements and probe.pitch_mm go together");
    if (count > 0 && count != a->n_elements)
        return ulm_refuse(err, "has %zu channels, but the probe stated has %zu", a->n_elements,
                          count);
    for (size_t e = 0; e < count; e++)
        a->elements[e] = stated_element(p, e);
    ulm_recognize_lines(a);
    const bool lines = ulm_is_row_column(a);
    for (size_t e = 0; e < a->n_elements && !isnan(p->element_width_m); e++)
        for (int k = ULM_X; k <= ULM_Y; k++)
            if (!lines || ulm_line_half_length(a, e, k) == 0)
                a->elements[e].size_m[k] = p->element_width_m;
    return ULM_OK;
}
