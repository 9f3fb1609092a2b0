#include "refit/grow.h"

#include "track/assign.h"

void ulm_add_paths(const ulm_stage_set *set, const GArray *points, const int *previous,
                   ulm_paths *paths) {
    const ulm_grid *grid = &set->like.calibration->imaging.grid;
    g_autofree int *next = g_new0(int, points->len + 1); /* 0 at an end */
    for (guint i = 0; i < points->len; i++)
        if (previous[i] >= 0)
            next[previous[i]] = (int)i;
    for (guint first = 0; first < points->len; first++) {
        int length = 1;
        for (int i = (int)first; previous[first] < 0 && next[i]; i = next[i])
            length++;
        if (length < ULM_SHORTEST_PATH)
            continue;
        ulm_path_begin(paths);
        for (int i = (int)first; length-- > 0; i = next[i]) {
            const ulm_point *point = &g_array_index(points, ulm_point, (guint)i);
            ulm_bead bead = {.frame = (int)point->frame};
            ULM_EACH_AXIS (k)
                bead.at[k] = (float)((point->position_m[k] - grid->origin_m[k]) / grid->step_m[k]);
            ulm_path_append(paths, &bead, 1);
        }
    }
}

/* A path's last bead, or its first, and the way on from there. */
typedef struct {
    int frame;
    float at[3], velocity[3];
    float modulus;
} tip;

static tip tip_of(const ulm_bead *beads, guint count, bool last) {
    const ulm_bead *end = last ? &beads[count - 1] : beads;
    const int back = (last ? -1 : 1) * (int)MIN(count - 1, 2);
    tip t = {.frame = end->frame, .modulus = cabsf(end[back].amplitude)};
    ULM_EACH_AXIS (k) {
        t.at[k] = end->at[k];
        t.velocity[k] = (end[back].at[k] - end->at[k]) / (float)back;
    }
    return t;
}

static void append_guesses(const ulm_stage_set *set, const tip *t, int first, int last,
                           ulm_paths *paths) {
    for (int ahead = first; ahead <= last; ahead++) {
        ulm_bead bead = {.frame = t->frame + ahead};
        ULM_EACH_AXIS (k)
            bead.at[k] = t->at[k] + (float)ahead * t->velocity[k];
        if (ulm_bead_is_inside(set, &bead))
            ulm_path_append(paths, &bead, 1);
    }
}

void ulm_extend_paths(const ulm_stage_set *set, ulm_paths *paths) {
    const double wavelengths = 1.4, most_frames = 8; /* that a straight guess holds for */
    g_auto(ulm_paths) longer = ulm_paths_new();
    for (guint p = 0, count = 0; p < paths->paths->len; p++) {
        const ulm_bead *beads = ulm_beads_of(paths, p, &count);
        const tip start = tip_of(beads, count, false), end = tip_of(beads, count, true);
        double speed[3];
        ULM_EACH_AXIS (k)
            speed[k] = end.velocity[k] * set->voxel[k];
        const int frames =
            (int)CLAMP(wavelengths / (ulm_length(speed) + 1e-3), 2, MIN(most_frames, count / 2.0));
        ulm_path_begin(&longer);
        append_guesses(set, &start, -frames, -1, &longer);
        ulm_path_append(&longer, beads, count);
        append_guesses(set, &end, 1, frames, &longer);
    }
    ulm_paths_replace(paths, &longer);
}

/* Chi-squared, for meeting halfway at the same velocity and brightness. */
static double mismatch(const ulm_stage_set *set, const tip *end, const tip *start) {
    const double gap = start->frame - end->frame;
    double missed[3], turned[3], mean[3];
    ULM_EACH_AXIS (k) {
        mean[k] = (end->velocity[k] + start->velocity[k]) / 2 * set->voxel[k];
        missed[k] = (start->at[k] - end->at[k]) * set->voxel[k] - gap * mean[k];
        turned[k] = (start->velocity[k] - end->velocity[k]) * set->voxel[k];
    }
    const double speed = ulm_length(mean);
    return ulm_square(ulm_length(missed) / (0.16 + 0.012 * fabs(gap) * speed)) +
           ulm_square(ulm_length(turned) / (0.03 + 0.16 * speed)) +
           ulm_square(logf((start->modulus + 1) / (end->modulus + 1)) / 0.4);
}

static int by_first_frame(const void *a, const void *b, void *beads) {
    const ulm_bead *all = beads;
    return ULM_ORDER(all[((const ulm_path *)a)->first].frame,
                     all[((const ulm_path *)b)->first].frame);
}

static void find_sequels(const ulm_stage_set *set, const ulm_paths *paths, int *sequels) {
    const int n = (int)paths->paths->len, most_overlap = 7, most_gap = 10;
    const double gate = 6;
    g_autofree tip *starts = g_new(tip, (size_t)n + 1), *ends = g_new(tip, (size_t)n + 1);
    g_autofree int *first_from = g_new0(int, set->field->frames + 1);
    for (guint p = 0, count = 0; p < (guint)n; p++) {
        const ulm_bead *beads = ulm_beads_of(paths, p, &count);
        starts[p] = tip_of(beads, count, false);
        ends[p] = tip_of(beads, count, true);
        first_from[starts[p].frame + 1]++;
    }
    for (size_t frame = 0; frame < set->field->frames; frame++)
        first_from[frame + 1] += first_from[frame];
    g_autoptr(GArray) edges = ULM_ARRAY(ulm_edge);
    for (int p = 0; p < n; p++)
        for (int q = first_from[MAX(ends[p].frame - most_overlap, starts[p].frame + 1)];
             q < n && starts[q].frame <= ends[p].frame + most_gap; q++) {
            const double cost =
                ends[q].frame > ends[p].frame ? mismatch(set, &ends[p], &starts[q]) : gate;
            if (cost < gate)
                g_array_append_vals(edges, &(ulm_edge){p, q, cost}, 1);
        }
    ulm_assign(edges, n, n, gate, sequels);
}

void ulm_join_paths(const ulm_stage_set *set, ulm_paths *paths) {
    g_array_sort_with_data(paths->paths, by_first_frame, paths->beads->data);
    g_autofree int *sequels = g_new(int, paths->paths->len + 1);
    g_autofree bool *used = g_new0(bool, paths->paths->len + 1);
    find_sequels(set, paths, sequels);
    g_auto(ulm_paths) joined = ulm_paths_new();
    for (guint first = 0, count = 0; first < paths->paths->len; first++) {
        if (used[first])
            continue;
        ulm_path_begin(&joined);
        for (int p = (int)first; p >= 0; p = sequels[p]) {
            const ulm_bead *beads = ulm_beads_of(paths, (guint)p, &count);
            ulm_path_append(&joined, beads, count);
            used[p] = true;
        }
    }
    ulm_paths_replace(paths, &joined);
}
