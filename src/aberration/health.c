/* Levels change slowly across a probe, so each channel is judged against its neighbours. */
#include "aberration/health.h"

#include "base/numeric.h"

static const double faint = 0.03, loud = 3, deafening = 30; /* in power */

static double *usual_levels(const ulm_aperture *p, const double *levels) {
    double *usual = g_new(double, p->count + 1);
    g_autofree double *near = g_new(double, p->count + 1);
    const ulm_neighbours *link = ULM_ITEMS(p->links, ulm_neighbours), *end = link + p->links->len;
    for (size_t i = 0; i < p->count; i++) {
        size_t count = 0;
        near[count++] = levels[i];
        for (; link < end && link->from == i; link++)
            if (levels[link->to] > 0)
                near[count++] = levels[link->to];
        usual[i] = ulm_quantile(near, count, 0.5);
    }
    return usual;
}

bool ulm_weigh_channels(const ulm_aperture *p, const ulm_heard *heard, size_t count,
                        ulm_screen *screen) {
    g_autofree double *noise = g_new0(double, p->count + 1), *tissue = g_new0(double, p->count + 1);
    for (size_t place = 0; place < count; place++)
        for (size_t i = 0; i < p->count; i++) {
            const ulm_heard h = heard[place * screen->count + p->elements[i]];
            noise[i] += creal(h.echo * conj(h.echo));
            tissue[i] += creal(h.tissue * conj(h.tissue));
        }
    g_autofree double *usual_noise = usual_levels(p, noise),
                      *usual_tissue = usual_levels(p, tissue);
    bool changed = false;
    for (size_t i = 0; i < p->count; i++) {
        double *weight = &screen->elements[p->elements[i]].weight;
        if (noise[i] == 0) /* it adds nothing as it is */
            continue;
        const bool dead = usual_tissue[i] > usual_noise[i] && tissue[i] < faint * usual_tissue[i];
        const double excess = noise[i] / usual_noise[i];
        if (dead || excess > loud) {
            *weight = dead || excess > deafening ? 0 : 1 / excess;
            changed = true;
        }
    }
    return changed;
}
