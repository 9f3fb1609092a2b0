#include "aberration/steps.h"

#include "base/numeric.h"

#include <cblas.h>

/* Differences hold a node about so much as firmly as phases do. */
static const double slope_share = 0.2;

static const GArray *pairs_of(const ulm_fitter *f, size_t wavefront) {
    return f->apertures[wavefront % f->n_apertures].pairs;
}

/* Takes the tilts out of a wavefront's differences between pairs of elements, and gives them. */
static void remove_tilts(const ulm_fitter *f, size_t wavefront, float *differences,
                         float tilts[2]) {
    const ulm_ray *rays = f->rays + wavefront * f->elements;
    const GArray *pairs = pairs_of(f, wavefront);
    const ulm_neighbours *pair = ULM_ITEMS(pairs, ulm_neighbours);
    double normal[4] = {1e-9, 0, 0, 1e-9}, sums[2] = {0};
    for (guint l = 0; l < pairs->len; l++) {
        const ulm_ray *a = rays + pair[l].from, *b = rays + pair[l].to;
        const float shape[2] = {a->shapes[0] - b->shapes[0], a->shapes[1] - b->shapes[1]};
        for (int k = 0; k < 2; k++) {
            const float weighted = a->expected * b->expected * shape[k];
            sums[k] += weighted * differences[l];
            normal[2 * k] += weighted * shape[0];
            normal[2 * k + 1] += weighted * shape[1];
        }
    }
    const bool solvable = ulm_cholesky(2, normal);
    if (solvable)
        ulm_cholesky_solve(2, normal, sums);
    for (int k = 0; k < 2; k++) {
        tilts[k] = solvable ? (float)sums[k] : 0;
        for (guint l = 0; l < pairs->len; l++)
            differences[l] -=
                tilts[k] * (rays[pair[l].from].shapes[k] - rays[pair[l].to].shapes[k]);
    }
}

/* As ulm_add_misses(), for such differences. */
static void add_differences(const ulm_fitter *f, size_t wavefront, float *differences,
                            double *out) {
    const ulm_ray *rays = f->rays + wavefront * f->elements;
    const GArray *pairs = pairs_of(f, wavefront);
    remove_tilts(f, wavefront, differences, (float[2]){0});
    for (guint l = 0; l < pairs->len; l++) {
        const ulm_neighbours pair = g_array_index(pairs, ulm_neighbours, l);
        const float weighted = f->likeness[wavefront] * rays[pair.from].expected *
                               rays[pair.to].expected * differences[l];
        ulm_add_at_nodes(f, wavefront, pair.from, weighted, out);
        ulm_add_at_nodes(f, wavefront, pair.to, -weighted, out);
    }
}

/* Adds `gain` times the gradient of a sheet's roughness, which is its squared Laplacian. A node
 * that few rays cross then follows its neighbours, and not the noise. */
static void add_roughness(const ulm_fitter *f, const double *x, double gain, double *out) {
    const double weight = 0.01;
    const ulm_neighbours *links = ULM_ITEMS(f->nodes->links, ulm_neighbours),
                         *end = links + f->nodes->links->len;
    if (!f->crossings)
        return;
    g_autofree double *bends = g_new0(double, f->nodes->count);
    for (const ulm_neighbours *l = links; l < end; l++)
        bends[l->from] += x[l->from] - x[l->to];
    for (const ulm_neighbours *l = links; l < end; l++)
        out[l->from] += gain * weight * (bends[l->from] - bends[l->to]);
}

static void apply_normal(const ulm_fitter *f, const double *x, double *out) {
    g_autofree float *radians = g_new(float, f->elements);
    memset(out, 0, (f->nodes->count + 1) * sizeof *out);
    for (guint l = 0; l < f->nodes->links->len; l++) {
        const ulm_neighbours link = g_array_index(f->nodes->links, ulm_neighbours, l);
        out[link.from] += f->stiffness[l] * (x[link.from] - x[link.to]);
        out[link.to] -= f->stiffness[l] * (x[link.from] - x[link.to]);
    }
    add_roughness(f, x, f->equations == ULM_BY_SLOPES ? slope_share : 1, out);
    g_autofree float *differences = g_new(float, 2 * f->elements);
    for (size_t b = 0; f->equations != ULM_BY_LINKS && b < f->taught; b++) {
        ulm_find_radians(f, b, x, radians);
        if (f->equations == ULM_BY_BUBBLES) {
            ulm_add_misses(f, b, radians, out);
            continue;
        }
        const GArray *pairs = pairs_of(f, b);
        for (guint l = 0; l < pairs->len; l++)
            differences[l] = radians[g_array_index(pairs, ulm_neighbours, l).from] -
                             radians[g_array_index(pairs, ulm_neighbours, l).to];
        add_differences(f, b, differences, out);
    }
}

/* Conjugate gradients, which overwrite `left`. `scales` precondition them; 0 freezes an unknown. */
static double *solve(const ulm_fitter *f, const double *scales, double *left, int most_steps) {
    const size_t n = f->nodes->count + 1;
    double *x = g_new0(double, 3 * n);
    add_roughness(f, f->phases, f->equations == ULM_BY_SLOPES ? -slope_share : -1, left);
    double *direction = x + n, *image = x + 2 * n, before = INFINITY, first = 0;
    for (int step = 0; step < most_steps; step++) {
        double now = 0;
        for (size_t i = 0; i < n; i++)
            now += scales[i] * left[i] * left[i];
        first = step ? first : now;
        if (!(now > 1e-7 * first))
            break;
        for (size_t i = 0; i < n; i++)
            direction[i] = scales[i] * left[i] + now / before * direction[i];
        apply_normal(f, direction, image);
        const double curvature = cblas_ddot((int)n, direction, 1, image, 1);
        if (!(curvature > 1e-6 * now))
            break;
        cblas_daxpy((int)n, now / curvature, direction, 1, x, 1);
        cblas_daxpy((int)n, -now / curvature, image, 1, left, 1);
        before = now;
    }
    return x;
}

static void solve_and_advance(ulm_fitter *f, const double *scales, double *left, int most_steps) {
    g_autofree double *step = solve(f, scales, left, most_steps);
    ulm_advance_fit(f, step);
}

void ulm_step_by_neighbours(ulm_fitter *f) {
    const GArray *links = f->nodes->links;
    const ulm_neighbours *link = ULM_ITEMS(links, ulm_neighbours);
    g_autofree float complex *products = g_new0(float complex, links->len + 1);
    g_autofree double *left = g_new0(double, f->elements + 1),
                      *scales = g_new0(double, f->elements + 1);
    double usual = 0;
    for (const ulm_ray *rays = f->rays; rays < f->rays + f->taught * f->elements;
         rays += f->elements)
        for (guint l = 0; l < links->len; l++)
            products[l] += rays[link[l].from].expected * rays[link[l].from].echo *
                           conjf(rays[link[l].to].expected * rays[link[l].to].echo);
    for (guint l = 0; l < links->len; l++)
        usual += cabsf(products[l]) / (double)links->len;
    for (guint l = 0; l < links->len; l++) {
        const double pull = cabsf(products[l]) * cargf(products[l]);
        f->stiffness[l] = cabsf(products[l]) + 0.01 * usual;
        left[link[l].from] += pull;
        left[link[l].to] -= pull;
        scales[link[l].from] = 1 / (usual + 1e-30) / 24;
    }
    f->equations = ULM_BY_LINKS;
    solve_and_advance(f, scales, left, 100);
}

/* Echoes have unit power, so this much stiffness only fills in silent nodes. */
static const double supple = 0.2;

void ulm_step_towards(ulm_fitter *f, double *left, bool with_screen) {
    const size_t n = f->nodes->count;
    g_autofree double *scales = ulm_coverage_of(f);

    for (guint l = 0; l < f->nodes->links->len; l++)
        f->stiffness[l] = supple;
    f->equations = ULM_BY_BUBBLES;
    for (size_t i = 0; i <= n; i++)
        scales[i] = (i == n ? !f->holds_bulge : with_screen) ? 1 / (scales[i] + 24 * supple) : 0;
    solve_and_advance(f, scales, left, 30);
}

void ulm_step_by_bubbles(ulm_fitter *f, bool with_screen) {
    const size_t n = f->elements;
    g_autofree double *left = g_new0(double, f->nodes->count + 1);
    g_autofree float *misses = g_new(float, n);
    for (size_t b = 0; b < f->taught; b++) {
        const ulm_ray *rays = f->rays + b * n;
        const float complex inverse =
            (float complex)(conj(f->amplitudes[b]) / (ulm_wavefront_power(f, b) + 1e-20));
        for (size_t i = 0; i < n; i++)
            misses[i] =
                rays[i].expected > 1e-9F ? cimagf(rays[i].echo * inverse) / rays[i].expected : 0;
        ulm_remove_own(rays, n, misses);
        ulm_add_misses(f, b, misses, left);
    }
    ulm_step_towards(f, left, with_screen);
}

/* Returns the wavefront's likeness. */
static float measure_differences(const ulm_fitter *f, size_t wavefront, float *differences) {
    const ulm_ray *rays = f->rays + wavefront * f->elements;
    const GArray *pairs = pairs_of(f, wavefront);
    float complex sum = 0;
    float weights = 1e-20F;
    for (guint l = 0; l < pairs->len; l++) {
        const ulm_ray *a = rays + g_array_index(pairs, ulm_neighbours, l).from,
                      *b = rays + g_array_index(pairs, ulm_neighbours, l).to;
        const float complex product = a->echo * conjf(b->echo);
        const float weight = a->expected * b->expected;
        differences[l] = weight > 1e-12F ? cimagf(product) / weight : 0;
        sum += weight * product;
        weights += weight * weight;
    }
    const float likeness = cabsf(sum) / weights + 1e-20F;
    for (guint l = 0; l < pairs->len; l++)
        differences[l] /= likeness;
    return likeness;
}

void ulm_step_by_slopes(ulm_fitter *f) {
    const double stiffness = slope_share * supple;
    const size_t n = f->nodes->count;
    g_autofree double *left = g_new0(double, n + 1), *scales = ulm_coverage_of(f);
    g_autofree float *differences = g_new(float, 2 * f->elements);
    for (size_t w = 0; w < f->taught; w++) {
        f->likeness[w] = measure_differences(f, w, differences);
        add_differences(f, w, differences, left);
    }
    for (guint l = 0; l < f->nodes->links->len; l++)
        f->stiffness[l] = stiffness;
    for (size_t i = 0; i <= n; i++)
        scales[i] = i < n ? 1 / (scales[i] + 24 * stiffness) : 0;
    f->equations = ULM_BY_SLOPES;
    solve_and_advance(f, scales, left, 30);
    /* A bubble may have been placed by the tilt of only a part of its wavefront. */
    for (size_t w = 0; w < f->wavefronts; w++) {
        float tilts[2];
        measure_differences(f, w, differences);
        remove_tilts(f, w, differences, tilts);
        for (ulm_ray *r = f->rays + w * f->elements; r < f->rays + (w + 1) * f->elements; r++)
            r->echo *= ulm_unturn(tilts[0] * r->shapes[0] + tilts[1] * r->shapes[1]);
    }
    memset(left, 0, (n + 1) * sizeof *left);
    ulm_advance_fit(f, left);
}

double ulm_settle_fit(ulm_fitter *f) {
    g_autofree double *no_step = g_new0(double, f->nodes->count + 1);
    ulm_advance_fit(f, no_step);
    for (int i = 0; i < 2; i++)
        ulm_step_by_bubbles(f, false);
    return ulm_untaught_power(f);
}

/* Where the screen is steep, elements end up whole periods out. That costs little coherence, but
 * would tilt the screen when it is levelled. */
void ulm_unwrap_phases(ulm_fitter *f) {
    const ulm_aperture *p = f->nodes;
    const ulm_neighbours *link = ULM_ITEMS(p->links, ulm_neighbours);
    g_autofree double *left = g_new0(double, p->count + 1), *scales = g_new0(double, p->count + 1),
                      *coverage = ulm_coverage_of(f);
    double nearest_m = INFINITY;
    for (guint l = 0; l < p->links->len; l++) {
        f->stiffness[l] =
            ulm_distance(p->positions_m[link[l].from], p->positions_m[link[l].to]) + 1e-9;
        nearest_m = fmin(nearest_m, f->stiffness[l]);
    }
    for (guint l = 0; l < p->links->len; l++) {
        const guint from = link[l].from, to = link[l].to;
        const double trust = fmin(fmin(coverage[from], coverage[to]), 1) + 0.01;
        f->stiffness[l] = trust * pow(nearest_m / f->stiffness[l], 8);
        const double pull = f->stiffness[l] * remainder(f->phases[from] - f->phases[to], 2 * M_PI);
        left[from] += pull;
        left[to] -= pull;
        scales[from] = 0.125;
    }
    f->equations = ULM_BY_LINKS;
    g_autofree double *smooth = solve(f, scales, left, 200);
    double complex offset = 0;
    for (size_t i = 0; i < p->count; i++)
        offset += coverage[i] * cexp(I * (f->phases[i] - smooth[i]));
    for (size_t i = 0; i < p->count; i++)
        f->phases[i] += 2 * M_PI * round((smooth[i] + carg(offset) - f->phases[i]) / (2 * M_PI));
}
