/* A delay and a weight for each element, the same for the whole volume. */
#include "aberration/steps.h"

/* Returns the gain. */
static double fit_elements(ulm_fitter *f) {
    const double before = ulm_settle_fit(f), plain_bulge = f->phases[f->elements];
    for (int i = 0; i < 2; i++)
        ulm_step_by_neighbours(f);
    ulm_step_by_bubbles(f, true);
    if (ulm_gain_over(f, before) < ULM_HOPELESS_DB) {
        f->phases[f->elements] = plain_bulge;
        return 0;
    }
    ulm_step_by_neighbours(f);
    for (int i = 0; i < 3; i++)
        ulm_step_by_bubbles(f, true);
    const double gain_db = ulm_gain_over(f, before);
    f->taught = f->wavefronts;
    for (int i = 0; i < 3; i++)
        ulm_step_by_bubbles(f, true);
    ulm_unwrap_phases(f);
    return gain_db;
}

/* How strongly each element hears the first so many wavefronts, against what is expected. */
static void measure_strengths(const ulm_fitter *f, size_t count, const ulm_screen *screen,
                              double *strengths) {
    const double prior = 3; /* as much coverage speaks for a strength of 1 */
    for (size_t i = 0; i < f->elements; i++) {
        double heard = prior, expected = prior;
        for (size_t w = 0; w < count; w++) {
            const ulm_ray *r = &f->rays[w * f->elements + i];
            heard += r->expected * creal(r->echo * conj(f->amplitudes[w]));
            expected += ulm_square(r->expected) * ulm_wavefront_power(f, w);
        }
        const bool sound = screen->elements[f->nodes->elements[i]].weight == 1;
        strengths[i] = sound ? CLAMP(heard / expected, 0.2, 2) : 1;
    }
}

/* Weights in proportion to the strengths give the most echo over the noise. Returns their gain. */
static double fit_weights(const ulm_fitter *f, size_t taught, const ulm_screen *screen,
                          double *weights) {
    double weighted = 1e-30, plain = 1e-30;
    measure_strengths(f, taught, screen, weights);
    for (size_t w = taught; w < f->wavefronts; w++) {
        double complex sum = 0;
        double noise = 1e-30;
        for (size_t i = 0; i < f->elements; i++) {
            const ulm_ray *r = &f->rays[w * f->elements + i];
            sum += weights[i] * r->expected * r->echo;
            noise += ulm_square(weights[i] * r->expected);
        }
        weighted += creal(sum * conj(sum)) / noise;
        plain += ulm_wavefront_power(f, w);
    }
    measure_strengths(f, f->wavefronts, screen, weights);
    return 10 * log10(weighted / plain);
}

/* A skull dims the tissue's echoes too. Neighbouring bubbles' fringes, or points that are no
 * bubbles, do not. */
static bool tissue_agrees(const ulm_aperture *p, const ulm_wavefronts *from,
                          const double *weights) {
    double n = 1e-9, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < p->count; i++) {
        double power = 0;
        for (size_t b = 0; b < from->bubbles->len; b++) {
            const double complex tissue =
                from->heard[b * from->screen->count + p->elements[i]].tissue;
            power += creal(tissue * conj(tissue));
        }
        if (power == 0 || from->screen->elements[p->elements[i]].weight != 1)
            continue;
        const double level = log(power), weight = log(weights[i]);
        n++;
        x += level;
        y += weight;
        xx += level * level;
        xy += level * weight;
        yy += weight * weight;
    }
    return n * xy - x * y > 0.6 * sqrt((n * xx - x * x) * (n * yy - y * y));
}

ulm_focus ulm_fit_elements(const ulm_aperture *p, const ulm_wavefronts *from,
                           ulm_screen_entry *changes) {
    const ulm_acquisition *a = p->acquisition;
    g_auto(ulm_fitter) f = ulm_fitter_new(p, p, 1, from);
    g_autofree double *weights = g_new0(double, p->count);
    const size_t taught = f.taught;
    ulm_focus focus = ulm_finish_fit(&f, a, fit_elements(&f));
    const double gain_db = fit_weights(&f, taught, from->screen, weights);
    focus.weights_gain_db = tissue_agrees(p, from, weights) ? gain_db : 0;
    for (size_t i = 0; i < p->count; i++)
        changes[p->elements[i]] = (ulm_screen_entry){
            focus.gain_db > 0 ? -f.phases[i] / (2 * M_PI * a->center_frequency_hz) : 0, weights[i]};
    return focus;
}
