/* The third phase: saved points into tracks and maps. Each rank takes a run of ensembles. */
#include "pipeline/phases.h"
#include "track/tracker.h"

char *ulm_spooled_path(const ulm_spool *spool, const ulm_spooled *file) {
    return g_strdup_printf("%s/%d-%d.h5", spool->folder, file->rank, file->serial);
}

static ulm_status spool_tracks(ulm_spool *spool, ulm_spooled entry, const GArray *rows,
                               ulm_error *err) {
    entry.serial = (int)spool->files->len;
    g_array_append_val(spool->files, entry);
    g_autofree char *path = ulm_spooled_path(spool, &entry);
    ulm_h5 file = H5I_INVALID_HID;
    ULM_TRY(ulm_error_at(ulm_h5_create(path, &file, err), path, err));
    return ulm_error_at(ulm_h5_finish(&file, ulm_table_put(file, &ulm_track_table, rows, err), err),
                        path, err);
}

static ulm_status track_share(ulm_running *run, ulm_spool *spool, ulm_map *map, double *n_points,
                              ulm_error *err) {
    const ulm_study *study = run->study;
    const size_t me = (size_t)ulm_rank(run->world), ranks = (size_t)ulm_ranks(run->world);
    const size_t first = ulm_share(study->n_ensembles, me, ranks),
                 end = ulm_share(study->n_ensembles, me + 1, ranks);
    const ulm_progress progress = ulm_progress_begin(run->listener, "tracking");
    g_autoptr(ulm_tracker) tracker = ulm_tracker_new(&study->config.track);
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point), rows = ULM_ARRAY(ulm_track_row);
    size_t e = first;
    while (first < end && e > 0 && first - e < ULM_TRACKER_LEAD_IN &&
           study->ensembles[e - 1].continued)
        e--;
    for (; e < end || ulm_tracker_is_busy(tracker); e++) {
        const ulm_ensemble *ensemble = &study->ensembles[e];
        const ulm_tracker_input input = {points,
                                         (int64_t)(ensemble->first_frame + ensemble->frames),
                                         ensemble->continued, e >= first && e < end};
        int64_t clutter_rank = 0;
        ULM_TRY(
            ulm_load_points(run->checkpoints, e, run->calibrated_on, points, &clutter_rank, err));
        *n_points += input.wanted ? points->len : 0;
        const size_t tracks = ulm_tracker_add(tracker, &input, g_array_set_size(rows, 0));
        if (tracks > 0)
            ULM_TRY(spool_tracks(spool, (ulm_spooled){tracks, rows->len, (int)me, 0}, rows, err));
        ulm_lap(&run->timer, ULM_STAGE_TRACK);
        ulm_map_draw(map, rows);
        ulm_lap(&run->timer, ULM_STAGE_MAP);
        if (input.wanted)
            ulm_progress_report(&progress, (double)(e + 1 - first) / (double)(end - first));
    }
    return ULM_OK;
}

ulm_status ulm_track_points(ulm_running *run, ulm_spool *spool, ulm_map *map,
                            ulm_result_header *header, ulm_error *err) {
    double n_points = 0;
    ULM_TRY(ulm_agree(run->world, track_share(run, spool, map, &n_points, err), err));
    ulm_sum(run->world, &n_points, 1);
    ulm_gather(run->world, spool->files);
    header->points = (size_t)n_points;
    for (guint i = 0; i < spool->files->len; i++) {
        header->tracks += g_array_index(spool->files, ulm_spooled, i).tracks;
        header->track_rows += g_array_index(spool->files, ulm_spooled, i).rows;
    }
    ulm_map_reduce(map, run->world);
    ulm_lap(&run->timer, ULM_STAGE_MAP);
    return ULM_OK;
}
