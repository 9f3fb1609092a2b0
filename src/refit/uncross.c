#include "refit/uncross.h"

/* Two paths in a frame that they share. */
typedef struct {
    ulm_bead *a, *b;
    int before, after; /* frames that they also share */
} meeting;

static double apart_at(const ulm_stage_set *set, const meeting *m, int later, double apart[3]) {
    ULM_EACH_AXIS (k)
        apart[k] = (m->a[later].at[k] - m->b[later].at[k]) / set->like.calibration->optics.width[k];
    return ulm_length(apart);
}

/* Whether they are nearest now, and part on the side from which they came. If so, narrows the
 * meeting to the frames in which they are close. */
static bool bounces(const ulm_stage_set *set, meeting *m) {
    const double near = 1.3, clear = 1.5; /* widths of the PSF */
    double now[3], came[3] = {0}, went[3] = {0};
    const double least = apart_at(set, m, 0, now);
    int back = 0, on = 0;
    if (least > near)
        return false;
    while (back < m->before && ulm_length(came) < least + clear)
        if (apart_at(set, m, -++back, came) <= least)
            return false;
    while (on < m->after && ulm_length(went) < least + clear)
        if (apart_at(set, m, ++on, went) < least)
            return false;
    m->before = back;
    m->after = on;
    const double lengths[2] = {ulm_length(came), ulm_length(went)};
    return fmin(lengths[0], lengths[1]) > 1.5 * least + 0.4 &&
           ulm_dot(came, went) > 0.5 * lengths[0] * lengths[1];
}

/* Their midpoint stays, and they pass through it at a steady pace. */
static void straighten(const meeting *m) {
    ULM_EACH_AXIS (k) {
        const float came = m->a[-m->before].at[k] - m->b[-m->before].at[k];
        const float went = m->b[m->after].at[k] - m->a[m->after].at[k];
        for (int later = -m->before; later <= m->after; later++) {
            const float share = (float)(later + m->before) / (float)(m->before + m->after);
            const float half = (came + share * (went - came)) / (later > 0 ? -2.0F : 2.0F);
            const float middle = (m->a[later].at[k] + m->b[later].at[k]) / 2;
            m->a[later].at[k] = middle + half;
            m->b[later].at[k] = middle - half;
        }
    }
}

static int frames_before(const ulm_paths *paths, const ulm_bead_entry *e) {
    return (int)(e->bead - g_array_index(paths->paths, ulm_path, e->path).first);
}

static int frames_after(const ulm_paths *paths, const ulm_bead_entry *e) {
    return (int)g_array_index(paths->paths, ulm_path, e->path).count - 1 - frames_before(paths, e);
}

/* `next` is each bead's successor. */
static void swap_tails(const ulm_stage_set *set, const ulm_paths *paths, guint *next) {
    ulm_bead *beads = ULM_ITEMS(paths->beads, ulm_bead);
    const double *width = set->like.calibration->optics.width;
    g_autofree bool *met = g_new0(bool, paths->paths->len + 1); /* once a call is enough */
    g_auto(ulm_bead_index) index = ulm_index_beads(paths, set->field);
    for (const ulm_bead_entry *a = index.entries; a < index.entries + paths->beads->len; a++) {
        const int z = (int)lroundf(a->at[ULM_Z]);
        ULM_EACH_BEAD (b, &index, beads[a->bead].frame, z, z + 1 + (int)width[ULM_Z]) {
            if (b <= a || fabsf(a->at[ULM_X] - b->at[ULM_X]) > width[ULM_X] || met[a->path] ||
                met[b->path])
                continue;
            meeting m = {&beads[a->bead], &beads[b->bead],
                         MIN(frames_before(paths, a), frames_before(paths, b)),
                         MIN(frames_after(paths, a), frames_after(paths, b))};
            if (!bounces(set, &m))
                continue;
            straighten(&m);
            met[a->path] = met[b->path] = true;
            const guint other = next[a->bead];
            next[a->bead] = next[b->bead];
            next[b->bead] = other;
        }
    }
}

void ulm_uncross_paths(const ulm_stage_set *set, ulm_paths *paths) {
    const ulm_path *all = ULM_ITEMS(paths->paths, ulm_path);
    g_autofree guint *next = g_new0(guint, paths->beads->len + 1); /* 0 at an end */
    for (const ulm_path *p = all; p < all + paths->paths->len; p++)
        for (guint bead = p->first; bead + 1 < p->first + p->count; bead++)
            next[bead] = bead + 1;
    swap_tails(set, paths, next);
    g_auto(ulm_paths) crossed = ulm_paths_new();
    for (const ulm_path *p = all; p < all + paths->paths->len; p++) {
        ulm_path_begin(&crossed);
        guint bead = p->first;
        do
            ulm_path_append(&crossed, &g_array_index(paths->beads, ulm_bead, bead), 1);
        while ((bead = next[bead]));
    }
    ulm_paths_replace(paths, &crossed);
}
