#include "aberration/wavefronts.h"

#include <cblas.h>

void ulm_fitter_clear(ulm_fitter *f) {
    g_free(f->rays);
    g_free(f->crossings);
    g_free(f->amplitudes);
    g_free(f->phases);
    g_free(f->stiffness);
    g_free(f->likeness);
}

static ulm_ray ray_for(const ulm_acquisition *a, size_t element, const double at_m[3],
                       double complex echo) {
    double way_m[3];
    const double range_m = ulm_way_from(a, element, at_m, way_m) + 1e-9;
    const double *size_m = a->elements[element].size_m, width_m = fmin(size_m[0], size_m[1]);
    const double sine = hypot(way_m[ULM_X], way_m[ULM_Y]) / range_m;
    const double directivity = 1 - ulm_square(sine * fmin(width_m / ulm_wavelength(a), 2));
    const double expected = ulm_square(fmax(directivity, 0) * way_m[ULM_Z] / range_m);
    return (ulm_ray){(float complex)echo,
                     echo != 0 ? (float)expected : 0,
                     {(float)(way_m[ULM_X] / range_m), (float)(way_m[ULM_Y] / range_m),
                      (float)(2 * M_PI * (range_m - way_m[ULM_Z]) / ulm_wavelength(a))}};
}

void ulm_remove_own(const ulm_ray *rays, size_t count, float *values) {
    float sums[3] = {0};
    for (size_t i = 0; i < count; i++) {
        const float weighted = rays[i].expected * rays[i].expected * values[i];
        sums[0] += weighted * rays[i].shapes[0];
        sums[1] += weighted * rays[i].shapes[1];
        sums[2] += weighted;
    }
    for (size_t i = 0; i < count; i++)
        values[i] -= sums[0] * rays[i].shapes[0] + sums[1] * rays[i].shapes[1] + sums[2];
}

static void make_orthogonal(ulm_ray *rays, size_t count) {
    g_autofree float *shapes = g_new(float, 3 * count);
    double energy = 1e-30;
    for (size_t i = 0; i < count; i++)
        energy += ulm_square(rays[i].expected);
    for (size_t i = 0; i < count; i++) {
        rays[i].expected /= (float)sqrt(energy);
        for (size_t s = 0; s < 3; s++) {
            shapes[s * count + i] = rays[i].shapes[s];
            rays[i].shapes[s] = 0;
        }
    }
    for (size_t s = 0; s < 3; s++) {
        float *shape = shapes + s * count;
        double size = 1e-6; /* lines have no tilt along themselves */
        ulm_remove_own(rays, count, shape);
        for (size_t i = 0; i < count; i++)
            size += ulm_square(rays[i].expected * shape[i]);
        for (size_t i = 0; i < count; i++)
            rays[i].shapes[s] = s == ULM_BULGE ? shape[i] : shape[i] / (float)sqrt(size);
    }
}

void ulm_find_radians(const ulm_fitter *f, size_t wavefront, const double *x, float *radians) {
    const size_t n = f->elements;
    const ulm_ray *rays = f->rays + wavefront * n;
    for (size_t i = 0; i < n; i++)
        radians[i] =
            (float)(f->crossings ? ulm_value_at_crossing(x, f->row, f->crossings[wavefront * n + i])
                                 : x[i]) +
            (float)x[f->nodes->count] * rays[i].shapes[ULM_BULGE];
    ulm_remove_own(rays, n, radians);
}

void ulm_advance_fit(ulm_fitter *f, const double *step) {
    const size_t n = f->elements;
    for (size_t i = 0; i <= f->nodes->count; i++)
        f->phases[i] += step[i];
    g_autofree float *radians = g_new(float, n);
    for (size_t b = 0; b < f->wavefronts; b++) {
        ulm_ray *rays = f->rays + b * n;
        ulm_find_radians(f, b, step, radians);
        for (int pass = 0; pass < 2; pass++) {
            float complex sum = 0, tilted[2] = {0, 0};
            for (size_t i = 0; i < n; i++) {
                rays[i].echo *= ulm_unturn(radians[i]);
                const float complex term = rays[i].expected * rays[i].echo;
                sum += term;
                tilted[0] += term * rays[i].shapes[0];
                tilted[1] += term * rays[i].shapes[1];
            }
            f->amplitudes[b] = sum;
            float tilts[2];
            for (int k = 0; k < 2; k++)
                tilts[k] =
                    CLAMP(cimagf(tilted[k] * conjf(sum)) / (ulm_power(sum) + 1e-20F), -0.5F, 0.5F);
            for (size_t i = 0; i < n; i++)
                radians[i] = tilts[0] * rays[i].shapes[0] + tilts[1] * rays[i].shapes[1];
        }
    }
}

void ulm_add_misses(const ulm_fitter *f, size_t bubble, const float *misses, double *out) {
    const ulm_ray *rays = f->rays + bubble * f->elements;
    const float power = (float)ulm_wavefront_power(f, bubble);
    float bulge = 0;
    for (size_t i = 0; i < f->elements; i++) {
        const float weighted = power * rays[i].expected * rays[i].expected * misses[i];
        ulm_add_at_nodes(f, bubble, i, weighted, out);
        bulge += weighted * rays[i].shapes[ULM_BULGE];
    }
    out[f->nodes->count] += bulge;
}

double *ulm_coverage_of(const ulm_fitter *f) {
    double *coverage = g_new0(double, f->nodes->count + 1);
    for (size_t b = 0; b < f->taught; b++)
        for (size_t i = 0; i < f->elements; i++) {
            const ulm_ray *r = &f->rays[b * f->elements + i];
            ulm_add_at_nodes(f, b, i, (float)(ulm_wavefront_power(f, b) * ulm_square(r->expected)),
                             coverage);
            coverage[f->nodes->count] +=
                ulm_wavefront_power(f, b) * ulm_square(r->expected * r->shapes[ULM_BULGE]);
        }
    return coverage;
}

double ulm_untaught_power(const ulm_fitter *f) {
    double sum = 1e-30;
    for (size_t b = f->taught; b < f->wavefronts; b++)
        sum += ulm_wavefront_power(f, b);
    return sum;
}

/* The untaught bubbles are the latest. But bubbles may reach a part of a sheet only once, so for
 * that they are every third. */
size_t ulm_bubble_of(const ulm_fitter *f, size_t wavefront) {
    const size_t turn = wavefront / f->n_apertures,

                 taught = f->taught / f->n_apertures;

    if (f->nodes == f->apertures)
        return turn;
    return turn < taught ? turn + turn / 2 + 1 : 3 * (turn - taught);
}

ulm_fitter ulm_fitter_new(const ulm_aperture *nodes, const ulm_aperture *apertures,
                          size_t n_apertures, const ulm_wavefronts *from) {
    const ulm_acquisition *a = apertures->acquisition;
    const size_t bubbles = from->bubbles->len;
    const size_t n = MAX(apertures->count, apertures[n_apertures - 1].count);
    ulm_fitter f = {nodes, n, bubbles * n_apertures, 2 * bubbles / 3 * n_apertures};
    f.rays = g_new0(ulm_ray, f.wavefronts * n);
    f.apertures = apertures;
    f.n_apertures = n_apertures;
    f.likeness = g_new0(float, f.wavefronts);
    f.amplitudes = g_new0(double complex, f.wavefronts);
    f.phases = g_new0(double, nodes->count + 1);
    f.stiffness = g_new0(double, nodes->links->len + 1);
    double power = 1e-200;
    for (size_t i = 0; i < bubbles * a->n_elements; i++)
        power += creal(from->heard[i].echo * conj(from->heard[i].echo)) /
                 (double)(bubbles * a->n_elements);
    for (size_t w = 0; w < f.wavefronts; w++) {
        const ulm_aperture *p = &apertures[w % n_apertures];
        const ulm_heard *heard = from->heard + ulm_bubble_of(&f, w) * a->n_elements;
        for (size_t i = 0; i < p->count; i++)
            f.rays[w * n + i] =
                ray_for(a, p->elements[i],
                        g_array_index(from->bubbles, ulm_point, ulm_bubble_of(&f, w)).position_m,
                        heard[p->elements[i]].echo / sqrt(power));
        make_orthogonal(f.rays + w * n, p->count);
    }
    return f;
}

ulm_focus ulm_finish_fit(const ulm_fitter *f, const ulm_acquisition *a, double gain_db) {
    const size_t n = f->nodes->count;
    g_autofree double *coverage = ulm_coverage_of(f);
    g_autofree bool *counted = g_new(bool, n);
    const double most = coverage[cblas_idamax((int)n, coverage, 1)];
    double span_m[2][2];
    for (int k = ULM_X; k <= ULM_Y; k++)
        ulm_probe_span(a, k, span_m[k]);
    for (size_t i = 0; i < n; i++) { /* muted elements count, as their neighbours speak for them */
        counted[i] = coverage[i] > 0.01 * most || coverage[i] == 0;
        for (int k = ULM_X; k <= ULM_Y && f->crossings; k++)
            counted[i] &=
                fabs(2 * f->nodes->positions_m[i][k] - span_m[k][0] - span_m[k][1]) <=
                span_m[k][1] - span_m[k][0] +
                    1.25 * ulm_distance(f->nodes->positions_m[0], f->nodes->positions_m[1]);
    }
    ulm_aperture_level(f->nodes, counted, f->phases);
    /* An echo from the same time, at the true speed, has a wavefront flatter by its square. */
    return (ulm_focus){gain_db, a->sound_speed_m_s / sqrt(fmax(1 - f->phases[n], 0.1))};
}
