/* A bubble's echo across the aperture has its own amplitude and tilt, for its position is not yet
 * sure. All share the screen's phase, and a bulge that a wrong sound speed gives. Neighbouring
 * elements give a first screen, free of wraps; Gauss-Newton steps then finish it, with each
 * bubble's own unknowns eliminated, without which the broadest ripples would hardly converge. */
#include "aberration/wavefronts.h"

#include <cblas.h>

/* One bubble at one element. */
typedef struct {
    float complex echo; /* less all that is fitted so far */
    float expected;     /* its magnitude, at unit energy over the aperture */
    float shapes[3];    /* two tilts of unit size, and the bulge in radians: all orthogonal */
} ray;

enum { BULGE = 2 };

typedef struct {
    const ulm_aperture *aperture;
    size_t elements, bubbles;
    size_t taught; /* the first so many bubbles shape the screen */
    ray *rays;     /* (bubble, element) */
    double complex *amplitudes;
    double *phases;    /* per element; then the bulge's share */
    double *stiffness; /* per link */
    bool with_bubbles; /* or else only the links make the normal equations */
} fitter;

static ray ray_for(const ulm_acquisition *a, size_t element, const double at_m[3],
                   double complex echo) {
    double way_m[3];
    const double range_m = ulm_way_from(a, element, at_m, way_m) + 1e-9;
    const double *size_m = a->elements[element].size_m, width_m = fmin(size_m[0], size_m[1]);
    const double sine = hypot(way_m[ULM_X], way_m[ULM_Y]) / range_m;
    const double directivity = 1 - ulm_square(sine * fmin(width_m / ulm_wavelength(a), 2));
    const double expected = ulm_square(fmax(directivity, 0) * way_m[ULM_Z] / range_m);
    return (ray){(float complex)echo,
                 echo != 0 ? (float)expected : 0,
                 {(float)(way_m[ULM_X] / range_m), (float)(way_m[ULM_Y] / range_m),
                  (float)(2 * M_PI * (range_m - way_m[ULM_Z]) / ulm_wavelength(a))}};
}

/* Takes the mean and tilts out of `values`, by the bubble's own weights. */
static void remove_own(const ray *rays, size_t count, float *values) {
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

static void make_orthogonal(ray *rays, size_t count) {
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
        remove_own(rays, count, shape);
        for (size_t i = 0; i < count; i++)
            size += ulm_square(rays[i].expected * shape[i]);
        for (size_t i = 0; i < count; i++)
            rays[i].shapes[s] = s == BULGE ? shape[i] : shape[i] / (float)sqrt(size);
    }
}

static float complex unturn(float radians) {
    return cosf(radians) - I * sinf(radians);
}

/* Takes a step of the screen, and then one of each bubble's tilts. */
static void advance(fitter *f, const double *step) {
    const size_t n = f->elements;
    for (size_t i = 0; i <= n; i++)
        f->phases[i] += step[i];
    g_autofree float *radians = g_new(float, n);
    for (size_t b = 0; b < f->bubbles; b++) {
        ray *rays = f->rays + b * n;
        for (size_t i = 0; i < n; i++)
            radians[i] = (float)(step[i] + step[n] * rays[i].shapes[BULGE]);
        remove_own(rays, n, radians);
        for (int pass = 0; pass < 2; pass++) {
            float complex sum = 0, tilted[2] = {0, 0};
            for (size_t i = 0; i < n; i++) {
                rays[i].echo *= unturn(radians[i]);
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

static double power_of(const fitter *f, size_t bubble) {
    return creal(f->amplitudes[bubble] * conj(f->amplitudes[bubble]));
}

/* Adds a bubble's part of the normal equations, for misses in radians. */
static void add_misses(const fitter *f, size_t bubble, const float *misses, double *out) {
    const ray *rays = f->rays + bubble * f->elements;
    const float power = (float)power_of(f, bubble);
    float bulge = 0;
    for (size_t i = 0; i < f->elements; i++) {
        const float weighted = power * rays[i].expected * rays[i].expected * misses[i];
        out[i] += weighted;
        bulge += weighted * rays[i].shapes[BULGE];
    }
    out[f->elements] += bulge;
}

static void apply_normal(const fitter *f, const double *x, double *out) {
    const size_t n = f->elements;
    g_autofree float *radians = g_new(float, n);
    memset(out, 0, (n + 1) * sizeof *out);
    for (guint l = 0; l < f->aperture->links->len; l++) {
        const ulm_neighbours link = g_array_index(f->aperture->links, ulm_neighbours, l);
        out[link.from] += f->stiffness[l] * (x[link.from] - x[link.to]);
        out[link.to] -= f->stiffness[l] * (x[link.from] - x[link.to]);
    }
    for (size_t b = 0; f->with_bubbles && b < f->taught; b++) {
        const ray *rays = f->rays + b * n;
        for (size_t i = 0; i < n; i++)
            radians[i] = (float)x[i] + (float)x[n] * rays[i].shapes[BULGE];
        remove_own(rays, n, radians);
        add_misses(f, b, radians, out);
    }
}

/* Conjugate gradients, which overwrite `left`. `scales` precondition them; 0 freezes an unknown. */
static void solve_and_advance(fitter *f, const double *scales, double *left, int most_steps) {
    const size_t n = f->elements + 1;
    g_autofree double *x = g_new0(double, 3 * n);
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
    advance(f, x);
}

static void step_by_neighbours(fitter *f) {
    const GArray *links = f->aperture->links;
    const ulm_neighbours *link = ULM_ITEMS(links, ulm_neighbours);
    g_autofree float complex *products = g_new0(float complex, links->len + 1);
    g_autofree double *left = g_new0(double, f->elements + 1),
                      *scales = g_new0(double, f->elements + 1);
    double usual = 0;
    for (const ray *rays = f->rays; rays < f->rays + f->taught * f->elements; rays += f->elements)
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
    f->with_bubbles = false;
    solve_and_advance(f, scales, left, 100);
}

/* How firmly the bubbles hold each unknown. */
static double *coverage_of(const fitter *f) {
    double *coverage = g_new0(double, f->elements + 1);
    for (size_t b = 0; b < f->taught; b++)
        for (size_t i = 0; i < f->elements; i++) {
            const ray *r = &f->rays[b * f->elements + i];
            coverage[i] += power_of(f, b) * ulm_square(r->expected);
            coverage[f->elements] += power_of(f, b) * ulm_square(r->expected * r->shapes[BULGE]);
        }
    return coverage;
}

static void step_by_bubbles(fitter *f, bool with_screen) {
    const double stiffness = 0.2; /* echoes have unit power; this fills in silent elements */
    const size_t n = f->elements;
    g_autofree double *left = g_new0(double, n + 1), *scales = coverage_of(f);
    g_autofree float *misses = g_new(float, n);
    for (size_t b = 0; b < f->taught; b++) {
        const ray *rays = f->rays + b * n;
        const float complex inverse =
            (float complex)(conj(f->amplitudes[b]) / (power_of(f, b) + 1e-20));
        for (size_t i = 0; i < n; i++)
            misses[i] =
                rays[i].expected > 1e-9F ? cimagf(rays[i].echo * inverse) / rays[i].expected : 0;
        remove_own(rays, n, misses);
        add_misses(f, b, misses, left);
    }
    for (guint l = 0; l < f->aperture->links->len; l++)
        f->stiffness[l] = stiffness;
    for (size_t i = 0; i <= n; i++)
        scales[i] = i == n || with_screen ? 1 / (scales[i] + 24 * stiffness) : 0;
    f->with_bubbles = true;
    solve_and_advance(f, scales, left, 30);
}

static double untaught_power(const fitter *f) {
    double sum = 1e-30;
    for (size_t b = f->taught; b < f->bubbles; b++)
        sum += power_of(f, b);
    return sum;
}

static void make_rays(const fitter *f, const GArray *bubbles, const ulm_heard *heard) {
    const ulm_aperture *p = f->aperture;
    const size_t all = p->acquisition->n_elements, rays = f->bubbles * f->elements;
    double power = 1e-200;
    for (size_t i = 0; i < rays; i++) {
        const double complex echo = heard[i / p->count * all + p->elements[i % p->count]].echo;
        power += creal(echo * conj(echo)) / (double)rays;
    }
    for (size_t b = 0; b < f->bubbles; b++) {
        for (size_t i = 0; i < p->count; i++)
            f->rays[b * p->count + i] = ray_for(p->acquisition, p->elements[i],
                                                g_array_index(bubbles, ulm_point, b).position_m,
                                                heard[b * all + p->elements[i]].echo / sqrt(power));
        make_orthogonal(f->rays + b * p->count, p->count);
    }
}

/* Returns the gain. */
static double fit(fitter *f) {
    const double hopeless_db = 0.05;
    g_autofree double *no_step = g_new0(double, f->elements + 1);
    advance(f, no_step);
    for (int i = 0; i < 2; i++)
        step_by_bubbles(f, false);
    const double before = untaught_power(f), plain_bulge = f->phases[f->elements];
    for (int i = 0; i < 2; i++)
        step_by_neighbours(f);
    step_by_bubbles(f, true);
    if (10 * log10(untaught_power(f) / before) < hopeless_db) {
        f->phases[f->elements] = plain_bulge;
        return 0;
    }
    step_by_neighbours(f);
    for (int i = 0; i < 3; i++)
        step_by_bubbles(f, true);
    const double gain_db = 10 * log10(untaught_power(f) / before);
    f->taught = f->bubbles;
    for (int i = 0; i < 3; i++)
        step_by_bubbles(f, true);
    return gain_db;
}

ulm_focus ulm_fit_wavefronts(const ulm_aperture *p, const GArray *bubbles, const ulm_heard *heard,
                             double *delays_s) {
    const ulm_acquisition *a = p->acquisition;
    const size_t n = p->count;
    g_autofree ray *rays = g_new0(ray, bubbles->len * n);
    g_autofree double complex *amplitudes = g_new0(double complex, bubbles->len);
    g_autofree double *phases = g_new0(double, n + 1),
                      *stiffness = g_new0(double, p->links->len + 1);
    fitter f = {p,    n,          bubbles->len, 2 * (size_t)bubbles->len / 3,
                rays, amplitudes, phases,       stiffness};
    make_rays(&f, bubbles, heard);
    const double gain_db = fit(&f);
    g_autofree double *coverage = coverage_of(&f);
    g_autofree bool *seen = g_new(bool, n);
    const double most = coverage[cblas_idamax((int)n, coverage, 1)];
    for (size_t i = 0; i < n; i++) /* muted elements count, as their neighbours speak for them */
        seen[i] = coverage[i] > 0.01 * most || coverage[i] == 0;
    ulm_aperture_level(p, seen, phases);
    for (size_t i = 0; i < n; i++)
        delays_s[p->elements[i]] =
            gain_db > 0 ? -phases[i] / (2 * M_PI * a->center_frequency_hz) : 0;
    /* An echo from the same time, at the true speed, has a wavefront flatter by its square. */
    return (ulm_focus){gain_db, a->sound_speed_m_s / sqrt(fmax(1 - phases[n], 0.1))};
}
