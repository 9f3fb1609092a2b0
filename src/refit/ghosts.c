#include "refit/ghosts.h"

enum { SAMPLES = 5 }; /* of a path's beads */

/* The most power that the side and grating lobes of beads may have at a point. Those of `path` do
 * not count. */
static double stray_from_beads(const ulm_stage_set *set, const ulm_bead *beads,
                               const ulm_bead_index *index, int frame, const double at[3],
                               guint path) {
    const int reach = (int)(12 / set->voxel[ULM_Z]), z = (int)at[ULM_Z];
    double most = 0, from[3];
    ULM_EACH_BEAD (e, index, frame, z - reach, z + reach) {
        ulm_widen(e->at, from);
        const double power =
            ulm_stray_power(&set->like, ulm_power(beads[e->bead].amplitude),
                            ulm_separation(&set->like.calibration->optics, at, from));
        most = e->path != path ? MAX(most, power) : most;
    }
    return most;
}

/* How much of an echo in one frame the clutter filter spreads to another. */
static double spread(const ulm_stage_set *set, int from, int to) {
    const float complex *vector = set->tissue->vectors;
    float complex sum = 0;
    for (size_t k = 0; k < set->tissue->count; k++, vector += set->field->frames)
        sum += vector[to] * conjf(vector[from]);
    return sqrtf(ulm_power(sum));
}

/* The most that all beads could leave at a point in frame `now` that way. */
static double exposure(const ulm_stage_set *set, const ulm_bead *beads, const ulm_bead_index *index,
                       int now, const double at[3]) {
    const ulm_optics *optics = &set->like.calibration->optics;
    const int reach = (int)(2 * optics->width[ULM_Z]), z = (int)lround(at[ULM_Z]);
    double sum = 0, from[3];
    for (int frame = 0; frame < (int)set->field->frames; frame++) {
        ULM_EACH_BEAD (e, index, frame, z - reach, z + reach) {
            if (fabs(e->at[ULM_X] - at[ULM_X]) > 3 * optics->width[ULM_X])
                continue;
            ulm_widen(e->at, from);
            const double apart = ulm_separation(optics, at, from);
            if (apart < 9)
                sum += sqrtf(ulm_power(beads[e->bead].amplitude)) * exp(-0.5 * apart) *
                       spread(set, frame, now);
        }
    }
    return sum;
}

/* A grating lobe is a streak, and comes from another direction. */
static bool is_misshapen(const ulm_bead *beads, guint count) {
    ULM_EACH_AXIS (k) {
        double sharpness = 0, tilt = 0, total = 0;
        for (const ulm_bead *b = beads; b < beads + count; b++) {
            const double power = ulm_power(b->amplitude);
            sharpness += power * b->sharpness[k];
            tilt += power * b->tilt[k];
            total += power;
        }
        if (sharpness - tilt * tilt / total < 0.5 * total || fabs(tilt) > 0.65 * total)
            return true;
    }
    return false;
}

/* An error in the shape of a bright echo travels beside it, and in phase with it. */
static bool is_satellite(const ulm_bead *beads, guint count) {
    double complex locked = 0;
    for (const ulm_bead *b = beads; b < beads + count; b++)
        if (b->overlap > 0.01F && ulm_power(b->twin) > 0.5F * b->overlap &&
            ulm_power(b->amplitude) < 0.2 * ulm_square(b->crowding / b->overlap))
            locked += b->twin / cabsf(b->twin);
    return cabs(locked) > 0.7 * count;
}

static bool is_ghost(const ulm_stage_set *set, const ulm_paths *paths, const ulm_bead_index *index,
                     guint path) {
    guint count = 0;
    const ulm_bead *all = ULM_ITEMS(paths->beads, ulm_bead),
                   *beads = ulm_beads_of(paths, path, &count);
    if (is_misshapen(beads, count))
        return true;
    double moved[3];
    ULM_EACH_AXIS (k)
        moved[k] = (beads[count - 1].at[k] - beads->at[k]) * set->voxel[k];
    /* The filter's negatives stand nearly still, and are no stronger than this share of exposure.
     */
    const double share = 0.9 / (1 + ulm_square(ulm_length(moved) / count / 0.04));
    int doubts = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        const ulm_bead *b = &beads[ulm_share(count, 2 * i + 1, 2 * (size_t)SAMPLES)];
        double at[3];
        ulm_widen(b->at, at);
        const double stray = stray_from_beads(set, all, index, b->frame, at, path);
        const double negative = share > 0.02 ? share * exposure(set, all, index, b->frame, at) : 0;
        doubts += ulm_power(b->amplitude) <
                  stray + ulm_square(negative) + 0.4 * ulm_threshold_at(&set->like, at);
    }
    return 2 * doubts > SAMPLES;
}

void ulm_drop_ghosts(const ulm_stage_set *set, bool satellites, ulm_paths *paths) {
    const ulm_field *field = set->field;
    const guint n = paths->paths->len;
    g_auto(ulm_bead_index) index = ulm_index_beads(paths, set->field);
    g_autofree double *ghosts = g_new0(double, n + 1);
    for (guint p = (guint)ulm_rank(field->comm); p < n; p += (guint)ulm_ranks(field->comm))
        ghosts[p] = is_ghost(set, paths, &index, p);
    ulm_sum(field->comm, ghosts, n);
    g_auto(ulm_paths) real = ulm_paths_new();
    for (guint p = 0, count = 0; p < n; p++) {
        const ulm_bead *beads = ulm_beads_of(paths, p, &count);
        if (ghosts[p] == 0 && !(satellites && is_satellite(beads, count))) {
            ulm_path_begin(&real);
            ulm_path_append(&real, beads, count);
        }
    }
    ulm_paths_replace(paths, &real);
}

void ulm_drop_explained(const ulm_stage_set *set, const ulm_paths *paths, double apart,
                        GArray *spots) {
    g_auto(ulm_bead_index) index = ulm_index_beads(paths, set->field);
    guint kept = 0;
    for (guint i = 0; i < spots->len; i++) {
        const ulm_spot spot = g_array_index(spots, ulm_spot, i);
        const double stray = stray_from_beads(set, ULM_ITEMS(paths->beads, ulm_bead), &index,
                                              spot.frame, spot.at, G_MAXUINT);
        bool clear = ulm_power(spot.amplitude) > stray + ulm_threshold_at(&set->like, spot.at);
        const int z = (int)spot.at[ULM_Z],
                  reach = 1 + (int)(sqrt(apart) * set->like.calibration->optics.width[ULM_Z]);
        ULM_EACH_BEAD (e, &index, spot.frame, z - reach, z + reach) {
            double at[3];
            ulm_widen(e->at, at);
            clear &= ulm_separation(&set->like.calibration->optics, spot.at, at) >= apart;
        }
        if (clear)
            g_array_index(spots, ulm_spot, kept++) = spot;
    }
    g_array_set_size(spots, kept);
}

static int by_depth(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_spot *)a)->at[ULM_Z], ((const ulm_spot *)b)->at[ULM_Z]);
}

void ulm_drop_standing(const ulm_stage_set *set, GArray *spots) {
    const int most_visits = 3;
    const ulm_optics *optics = &set->like.calibration->optics;
    g_array_sort(spots, by_depth);
    g_autoptr(GArray) all = g_array_append_vals(ULM_ARRAY(ulm_spot), spots->data, spots->len);
    ulm_gather_all(set->field->comm, all);
    g_array_sort(all, by_depth);
    const ulm_spot *first = ULM_ITEMS(all, ulm_spot), *end = first + all->len;
    guint kept = 0;
    for (guint i = 0; i < spots->len; i++) {
        const ulm_spot spot = g_array_index(spots, ulm_spot, i);
        while (first->at[ULM_Z] < spot.at[ULM_Z] - optics->width[ULM_Z])
            first++;
        int visits = 0;
        for (const ulm_spot *s = first;
             s < end && s->at[ULM_Z] < spot.at[ULM_Z] + optics->width[ULM_Z]; s++)
            visits += ulm_separation(optics, s->at, spot.at) < 0.5;
        if (visits <= most_visits)
            g_array_index(spots, ulm_spot, kept++) = spot;
    }
    g_array_set_size(spots, kept);
}
