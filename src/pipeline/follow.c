/* The third phase: saved points into tracks, and those into maps. */
#include "pipeline/phases.h"
#include "track/tracker.h"

typedef struct {
    ulm_running *run;
    ulm_tracker *tracker;
    GArray *rows;   /* of complete tracks that are not yet saved */
    size_t unsaved; /* the first ensemble whose tracks are not */
} follower;

/* Tracks come in the order in which they start. */
static ulm_status save_next(follower *f, ulm_error *err) {
    const ulm_ensemble *e = &f->run->study->ensembles[f->unsaved];
    const ulm_track_row *all = ULM_ITEMS(f->rows, ulm_track_row);
    g_autoptr(GArray) own = ULM_ARRAY(ulm_track_row);
    for (int64_t track = -1; own->len < f->rows->len;) {
        ulm_track_row row = all[own->len];
        const bool starts = own->len == 0 || row.track != all[own->len - 1].track;
        if (starts && row.frame >= (int64_t)(e->first_frame + e->frames))
            break;
        row.track = track += starts;
        g_array_append_val(own, row);
    }
    g_array_remove_range(f->rows, 0, own->len);
    return ulm_save_tracks(f->run->checkpoints, f->unsaved++, own, err);
}

/* Those that start in ensembles `first` to `end` - 1, all of which are chosen. */
static ulm_status track_ensembles(ulm_running *run, size_t first, size_t end, ulm_error *err) {
    const ulm_ensemble *ensembles = run->study->ensembles;
    g_autoptr(ulm_tracker) tracker = ulm_tracker_new(&run->study->config.track);
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point), rows = ULM_ARRAY(ulm_track_row);
    follower f = {run, tracker, rows, first};
    size_t e = first;
    while (e > 0 && first - e < ULM_TRACKER_LEAD_IN && ensembles[e - 1].continued)
        e--;
    for (; f.unsaved < end; e++) {
        const ulm_tracker_input input = {points,
                                         (int64_t)(ensembles[e].first_frame + ensembles[e].frames),
                                         ensembles[e].continued, e >= first && e < end};
        ULM_TRY(ulm_load_points(run->checkpoints, e, points, err));
        ulm_tracker_add(tracker, &input, rows);
        while (f.unsaved <= e && f.unsaved < end &&
               ulm_tracker_oldest_start(tracker) >=
                   (int64_t)(ensembles[f.unsaved].first_frame + ensembles[f.unsaved].frames))
            ULM_TRY(save_next(&f, err));
    }
    return ULM_OK;
}

/* Adds those that were saved already to *reused. */
static ulm_status track_share(ulm_running *run, ulm_saved_counts *counts, double *reused,
                              ulm_error *err) {
    const size_t *chosen = run->study->chosen, at_once = 32; /* between reports of progress */
    const ulm_progress progress = ulm_progress_begin(run->listener, "tracking");
    size_t first = 0, end = 0;
    ulm_my_chosen(run, &first, &end);
    for (size_t i = first, missing = 0; i < end; i += MAX(missing, 1)) {
        const size_t e = chosen[i];
        for (missing = 0; i + missing < end && missing < at_once &&
                          chosen[i + missing] == e + missing &&
                          !ulm_has_tracks(run->checkpoints, e + missing, &counts[e + missing]);)
            missing++;
        *reused += missing == 0;
        if (missing > 0)
            ULM_TRY(track_ensembles(run, e, e + missing, err));
        ulm_progress_report(&progress,
                            (double)(i + MAX(missing, 1) - first) / (double)(end - first));
    }
    for (size_t i = first; i < end; i++)
        if (!ulm_has_points(run->checkpoints, chosen[i], &counts[chosen[i]]) ||
            !ulm_has_tracks(run->checkpoints, chosen[i], &counts[chosen[i]]))
            return ulm_fail(err, "%s: saved work was deleted while the job ran",
                            run->checkpoints->folder);
    return ULM_OK;
}

ulm_status ulm_track_points(ulm_running *run, ulm_saved_counts *counts, ulm_error *err) {
    double reused = 0;
    ulm_name_tracks(run->checkpoints);
    ULM_TRY(ulm_agree(run->world, track_share(run, counts, &reused, err), err));
    ulm_sum(run->world, (double *)counts,
            run->study->n_ensembles * sizeof *counts / sizeof(double));
    ulm_sum(run->world, &reused, 1);
    if (reused > 0)
        ulm_say(run->listener, "reused the saved tracks of %.0f of %zu ensembles", reused,
                run->study->n_chosen);
    ulm_lap(&run->timer, ULM_STAGE_TRACK);
    return ULM_OK;
}

ulm_status ulm_draw_tracks(ulm_running *run, ulm_map *map, ulm_error *err) {
    const size_t rounds = ulm_divide_up(run->study->n_chosen, (size_t)ulm_ranks(run->world));
    const ulm_progress progress = ulm_progress_begin(run->listener, "mapping");
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    size_t first = 0, end = 0;
    ulm_my_chosen(run, &first, &end);
    for (size_t i = first; i < first + rounds; i++) {
        g_array_set_size(rows, 0);
        const ulm_status loaded =
            i < end ? ulm_load_tracks(run->checkpoints, run->study->chosen[i], rows, err) : ULM_OK;
        ULM_TRY(ulm_agree(run->world, loaded, err));
        ULM_TRY(ulm_map_draw(map, run->world, rows, err));
        ulm_progress_report(&progress, (double)(i + 1 - first) / (double)rounds);
    }
    ulm_lap(&run->timer, ULM_STAGE_MAP);
    return ULM_OK;
}
