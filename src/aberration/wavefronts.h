/* A bubble's echo across the aperture has its own amplitude and tilt, for its position is not yet
 * sure. All share the screen's phases, and a bulge that a wrong sound speed gives. */
#pragma once
#include "aberration/focus.h"

/* One bubble at one element. */
typedef struct {
    float complex echo; /* less all that is fitted so far */
    float expected;     /* its magnitude, at unit energy over the aperture */
    float shapes[3];    /* two tilts of unit size, and the bulge in radians: all orthogonal */
} ulm_ray;

enum { ULM_BULGE = 2 };

/* A wavefront is one bubble's echo across one aperture. */
typedef struct {
    const ulm_aperture *nodes; /* where the phases are sought: the elements, or on a sheet */
    size_t elements, wavefronts;
    size_t taught;           /* the first so many wavefronts shape the screen */
    ulm_ray *rays;           /* (wavefront, element) */
    ulm_crossing *crossings; /* of the rays with a sheet; NULL if there is none */
    size_t row;              /* of its nodes */
    double complex *amplitudes;
    double *phases;                /* per node; then the bulge's share */
    double *stiffness;             /* per link */
    const ulm_aperture *apertures; /* that the wavefronts come from, in turn */
    size_t n_apertures;
    bool holds_bulge;
    float *likeness; /* per wavefront: the product of neighbours' echoes, over that expected */
    enum { ULM_BY_LINKS, ULM_BY_BUBBLES, ULM_BY_SLOPES } equations;
} ulm_fitter;

/** Its echoes are as they were heard. It borrows the apertures. */
ulm_fitter ulm_fitter_new(const ulm_aperture *nodes, const ulm_aperture *apertures,
                          size_t n_apertures, const ulm_wavefronts *from);
void ulm_fitter_clear(ulm_fitter *f);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_fitter, ulm_fitter_clear)

size_t ulm_bubble_of(const ulm_fitter *f, size_t wavefront);

/** Takes the mean and tilts out of `values`, by the bubble's own weights. */
void ulm_remove_own(const ulm_ray *rays, size_t count, float *values);

/** What the unknowns `x` do to a wavefront, beyond what its own can undo. */
void ulm_find_radians(const ulm_fitter *f, size_t wavefront, const double *x, float *radians);

/** Takes a step of the screen, and then one of each bubble's tilts. */
void ulm_advance_fit(ulm_fitter *f, const double *step);

/** Adds a wavefront's part of the normal equations, for misses in radians. */
void ulm_add_misses(const ulm_fitter *f, size_t bubble, const float *misses, double *out);

/** How firmly the bubbles hold each unknown. Released with g_free(). */
double *ulm_coverage_of(const ulm_fitter *f);

double ulm_untaught_power(const ulm_fitter *f);

/** Leaves the phases with no mean or tilt. */
ulm_focus ulm_finish_fit(const ulm_fitter *f, const ulm_acquisition *a, double gain_db);

static inline float complex ulm_unturn(float radians) {
    return cosf(radians) - I * sinf(radians);
}

static inline double ulm_wavefront_power(const ulm_fitter *f, size_t bubble) {
    return creal(f->amplitudes[bubble] * conj(f->amplitudes[bubble]));
}

static inline double ulm_gain_over(const ulm_fitter *f, double before) {
    return 10 * log10(ulm_untaught_power(f) / before);
}

/* Shares a ray's value out among the nodes that it depends on. */
static inline void ulm_add_at_nodes(const ulm_fitter *f, size_t wavefront, size_t element,
                                    float value, double *out) {
    if (!f->crossings) {
        out[element] += value;
        return;
    }
    const ulm_crossing c = f->crossings[wavefront * f->elements + element];
    const float far = value * c.share[ULM_Y], near = value - far;
    out[c.first] += near - near * c.share[ULM_X];
    out[c.first + 1] += near * c.share[ULM_X];
    out[c.first + f->row] += far - far * c.share[ULM_X];
    out[c.first + f->row + 1] += far * c.share[ULM_X];
}
