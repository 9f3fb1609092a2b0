#include "sweep/links.h"

#include "base/numeric.h"
#include "base/points.h"

enum { SEARCH = 8, SEARCHED_PATCHES = 6, MOST_KEYS = 5 };

/* Unrelated speckle reaches about half of this, as the best of several shifts is taken. */
static const double unrelated = 0.25;

/* How a patch's shift changes with the slide's angle. */
static void lever_of(const ulm_speckle *s, size_t patch, double lever[2]) {
    const double *at = s->patches[patch].at_m;
    lever[0] = (at[ULM_Z] - s->centre_m[ULM_Z]) / s->step_m[0];
    lever[1] = (s->centre_m[ULM_X] - at[ULM_X]) / s->step_m[1];
}

static void shift_of(const ulm_speckle *s, const ulm_frame_link *link, size_t patch, int shift[2]) {
    double lever[2];
    lever_of(s, patch, lever);
    for (int k = 0; k < 2; k++)
        shift[k] = (int)lround(link->slide[k] + link->slide[2] * lever[k]);
}

/* Moves the slide to the whole shift that suits a few patches best, if one stands out. */
static void search(const ulm_speckle *s, ulm_frame_link *link) {
    enum { SIDE = 2 * SEARCH + 1 };
    float sums[SIDE * SIDE] = {0};
    int taken = 0, best = SIDE * SIDE / 2;
    for (size_t i = 0; i < s->n_patches && taken < SEARCHED_PATCHES; i++) {
        const size_t patch = (s->n_patches / 2 + i * 7919) % s->n_patches;
        int start[2];
        shift_of(s, link, patch, start);
        if (isnan(
                ulm_speckle_correlation(s, link->later, link->earlier, patch, start[0], start[1])))
            continue;
        taken++;
        for (int at = 0; at < SIDE * SIDE; at++)
            sums[at] += fmaxf(ulm_speckle_correlation(s, link->later, link->earlier, patch,
                                                      start[0] + at % SIDE - SEARCH,
                                                      start[1] + at / SIDE - SEARCH),
                              0);
    }
    for (int at = 0; at < SIDE * SIDE; at++)
        best = sums[at] > sums[best] ? at : best;
    const int by[2] = {best % SIDE - SEARCH, best / SIDE - SEARCH};
    for (int k = 0; k < 2 && sums[best] > unrelated * taken; k++)
        link->slide[k] += by[k];
}

/* The top of a Gaussian through three values: returns its place, and multiplies *peak by its
 * gain. The offset lets it pass through values near zero. */
static float summit(float before, float middle, float after, float *peak) {
    const float lift = 0.3F, least = 0.05F;
    const float a = logf(fmaxf(before + lift, least)), b = logf(fmaxf(middle + lift, least)),
                c = logf(fmaxf(after + lift, least)), bend = 2 * b - a - c;
    const float place = bend > 1e-4F ? CLAMP((c - a) / (2 * bend), -0.75F, 0.75F) : 0;
    *peak = (*peak + lift) * expf(place * (c - a) / 2 - bend * place * place / 2) - lift;
    return place;
}

static ulm_sighting sight(const ulm_speckle *s, const ulm_frame_link *link, size_t patch) {
    ulm_sighting seen = {0};
    float *v = seen.volume;
    int at[2];
    shift_of(s, link, patch, at);
    for (int moves = 0;; moves++) {
        int best = 4;
        for (int i = 0; i < 9; i++) {
            v[i] = ulm_speckle_correlation(s, link->later, link->earlier, patch, at[0] + i % 3 - 1,
                                           at[1] + i / 3 - 1);
            if (isnan(v[i]))
                return (ulm_sighting){NAN, .likeness = NAN};
        }
        for (int i = 0; i < 9; i++)
            best = v[i] > v[best] ? i : best;
        if (best == 4 || moves == 3 || v[best] < unrelated * (1 + moves))
            break;
        at[0] += best % 3 - 1;
        at[1] += best / 3 - 1;
    }
    seen.peak = v[4];
    seen.shift[0] = (float)at[0] + summit(v[3], v[4], v[5], &seen.peak);
    seen.shift[1] = (float)at[1] + summit(v[1], v[4], v[7], &seen.peak);
    return seen;
}

static void fit_slide(const ulm_speckle *s, ulm_frame_link *link) {
    for (int round = 0; round < 3; round++) {
        double normal[9] = {0.01, 0, 0, 0, 0.01, 0, 0, 0, 100}, step[3] = {0};
        for (size_t p = 0; p < s->n_patches; p++) {
            const ulm_sighting *seen = &link->sightings[p];
            double lever[2];
            lever_of(s, p, lever);
            for (int k = 0; k < 2 && seen->peak > unrelated; k++) {
                const double slope[3] = {k == 0, k == 1, lever[k]};
                const double miss = seen->shift[k] - ulm_dot(slope, link->slide);
                const double weight = ulm_square(seen->peak) / (1 + 4 * miss * miss);
                for (int i = 0; i < 9; i++)
                    normal[i] += weight * slope[i / 3] * slope[i % 3];
                ULM_EACH_AXIS (i)
                    step[i] += weight * slope[i] * miss;
            }
        }
        if (!ulm_cholesky(3, normal))
            return;
        ulm_cholesky_solve(3, normal, step);
        ULM_EACH_AXIS (i)
            link->slide[i] += step[i];
    }
}

static void measure(const ulm_speckle *s, ulm_frame_link *link) {
    double sum = 0, found = 0, live = 0;
    link->sightings = g_new(ulm_sighting, s->n_patches);
    for (size_t p = 0; p < s->n_patches; p++) {
        const float peak = (link->sightings[p] = sight(s, link, p)).peak;
        sum += isnan(peak) ? 0 : peak;
        found += !isnan(peak);
        live += s->patches[p].live;
    }
    link->peak = sum / fmax(found, 1);
    link->found = found / fmax(live, 1);
    fit_slide(s, link);
}

const ulm_frame_link *ulm_link_back(const ulm_links *links, size_t frame, size_t lag) {
    for (size_t i = links->first[frame]; i < links->first[frame + 1]; i++)
        if (ulm_link_at(links, i)->earlier + lag == frame)
            return ulm_link_at(links, i);
    return NULL;
}

static double dimness_of(const ulm_speckle *s, const ulm_frame_link *link, size_t patch) {
    return (s->traits[link->earlier * s->n_patches + patch].dimness +
            (double)s->traits[link->later * s->n_patches + patch].dimness) /
           2;
}

/* At a steady speed, -ln(peak) is the noise's part plus the square of the lag, so three frames in
 * a row tell the two apart. The noise's part grows as the echoes fade. */
static void measure_noise(ulm_links *links) {
    const ulm_speckle *s = links->speckle;
    g_autofree double *dimness = g_new0(double, s->n_rows);
    links->noise = g_new0(double, s->n_rows);
    for (size_t f = 2; f < s->frames; f++) {
        const ulm_frame_link *a = ulm_link_back(links, f - 1, 1), *b = ulm_link_back(links, f, 1),
                             *both = ulm_link_back(links, f, 2);
        /* A frame grabber's repeats have the same noise. */
        if (!a || !b || !both || fmax(a->peak, b->peak) > 0.995)
            continue;
        for (size_t p = 0; p < s->n_patches; p++) {
            const double one = a->sightings[p].peak * b->sightings[p].peak,
                         two = both->sightings[p].peak;
            if (!(one > 0.1 && two > 0.1))
                continue;
            const double weight = 1 / ulm_square(1.1 - fmin(both->peak, 1));
            links->noise[s->patches[p].row] += weight * (log(two) - 2 * log(one)) / 3;
            dimness[s->patches[p].row] += weight * dimness_of(s, both, p);
        }
    }
    for (size_t row = 0; row < s->n_rows; row++)
        links->noise[row] = dimness[row] > 0 ? fmax(links->noise[row], 0) / dimness[row] : 0;
}

static void discount_noise(const ulm_links *links, ulm_frame_link *link) {
    const ulm_speckle *s = links->speckle;
    for (size_t p = 0; p < s->n_patches; p++) {
        ulm_sighting *seen = &link->sightings[p];
        seen->noise = (float)fmin(links->noise[s->patches[p].row] * dimness_of(s, link, p), 1.5);
        seen->likeness = seen->peak * expf(seen->noise);
        seen->doubt = 0.25F * seen->noise * seen->noise;
    }
}

static ulm_frame_link *add(ulm_links *links, size_t earlier, size_t later, double (*slid)[3]) {
    ulm_frame_link link = {earlier, later};
    ULM_EACH_AXIS (k)
        link.slide[k] = slid[later][k] - slid[earlier][k];
    measure(links->speckle, &link);
    g_array_append_val(links->all, link);
    return ulm_link_at(links, links->all->len - 1);
}

/* `step` is the mean peak between the frame and the one before, which noise lowers as it does the
 * others. Returns whether the frame has left the last key frame behind. */
static bool link_to_keys(ulm_links *links, size_t frame, double step, double (*slid)[3]) {
    bool left = false;
    for (guint back = 1; back <= MIN(links->keys->len, MOST_KEYS); back++) {
        const size_t key = g_array_index(links->keys, size_t, links->keys->len - back);
        links->first[frame + 1] = links->all->len;
        const ulm_frame_link *link = ulm_link_back(links, frame, frame - key);
        link = link ? link : add(links, key, frame, slid);
        left |=
            back == 1 && (link->peak < 0.8 * step || link->peak < unrelated || link->found < 0.5);
        if (link->peak < 1.4 * unrelated)
            break;
    }
    return left;
}

static ulm_frame_link *link_neighbours(const ulm_speckle *s) {
    ulm_frame_link *steps = g_new0(ulm_frame_link, s->frames + 1);
    for (size_t f = 1; f < s->frames; f++) {
        steps[f] = (ulm_frame_link){f - 1, f};
        for (int k = 0; k < 3 && steps[f - 1].peak > unrelated; k++)
            steps[f].slide[k] = steps[f - 1].slide[k];
        ulm_frame_link jolted = steps[f];
        measure(s, &steps[f]);
        if (steps[f].peak > 0.6)
            continue;
        g_free(steps[f].sightings);
        search(s, &jolted);
        measure(s, &jolted);
        steps[f] = jolted;
    }
    return steps;
}

static void clear_link(void *link) {
    g_free(((ulm_frame_link *)link)->sightings);
}

ulm_links ulm_links_new(const ulm_speckle *s) {
    ulm_links links = {s, ULM_ARRAY(ulm_frame_link), g_new0(size_t, s->frames + 1),
                       ULM_ARRAY(size_t)};
    g_array_set_clear_func(links.all, clear_link);
    g_autofree ulm_frame_link *steps = link_neighbours(s);
    g_autofree double(*slid)[3] = g_malloc0_n(s->frames, sizeof *slid);
    g_autofree bool *spoilt = g_new(bool, s->frames); /* like neither neighbour */
    for (size_t f = 0; f < s->frames; f++) {
        spoilt[f] = steps[f].peak < unrelated && steps[f + 1].peak < unrelated;
        links.lost += f > 0 && steps[f].peak < unrelated;
        for (int k = 0; k < 3 && f > 0; k++)
            slid[f][k] = slid[f - 1][k] + (steps[f].peak > unrelated ? steps[f].slide[k] : 0);
        if (f > 0 && !spoilt[f] && !spoilt[f - 1])
            g_array_append_val(links.all, steps[f]);
        else
            clear_link(&steps[f]);
        if (f > 1 && !spoilt[f] && !spoilt[f - 2])
            add(&links, f - 2, f, slid);
        if (!spoilt[f] && (link_to_keys(&links, f, steps[f].peak, slid) || !links.keys->len))
            g_array_append_val(links.keys, f);
        links.first[f + 1] = links.all->len;
    }
    measure_noise(&links);
    for (guint i = 0; i < links.all->len; i++)
        discount_noise(&links, ulm_link_at(&links, i));
    return links;
}

bool ulm_links_try(ulm_links *links, size_t earlier, size_t later, const double slide[3]) {
    ulm_frame_link link = {earlier, later, {slide[0], slide[1], slide[2]}};
    search(links->speckle, &link);
    measure(links->speckle, &link);
    if (link.peak < 1.6 * unrelated || link.found < 0.3) {
        clear_link(&link);
        return false;
    }
    discount_noise(links, &link);
    g_array_append_val(links->all, link);
    return true;
}

void ulm_links_clear(ulm_links *links) {
    g_clear_pointer(&links->all, g_array_unref);
    g_clear_pointer(&links->keys, g_array_unref);
    g_clear_pointer(&links->first, g_free);
    g_clear_pointer(&links->noise, g_free);
}
