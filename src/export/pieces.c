#include "export/pieces.h"

bool ulm_in_region(const ulm_export_job *job, const double position_m[3]) {
    ULM_EACH_AXIS (k)
        if (position_m[k] < job->options.region_m[k][0] ||
            position_m[k] > job->options.region_m[k][1])
            return false;
    return true;
}

ulm_status ulm_each_piece(const ulm_export_job *job, ulm_piece_taker *take, void *context,
                          ulm_error *err) {
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row), piece = ULM_ARRAY(ulm_track_row);
    g_auto(ulm_rows) times = {0};
    ULM_TRY(ulm_h5_read_all(job->result, "frames/time", (size_t)1 << 28, &times, err));
    const size_t total = ulm_table_rows(job->result, &ulm_track_table);
    for (size_t first = 0; first < total; first += rows->len) {
        ULM_TRY(ulm_table_read_part(job->result, &ulm_track_table, first,
                                    MIN(ULM_ROWS_PER_READ, total - first),
                                    g_array_set_size(rows, 0), err));
        for (guint i = 0; i < rows->len; i++) {
            const ulm_track_row *row = &g_array_index(rows, ulm_track_row, i);
            const bool inside = ulm_in_region(job, row->position_m);
            if (row->frame < 0 || row->frame >= (int64_t)times.count)
                return ulm_refuse(err, "the result's /tracks/frame lies outside its /frames");
            if (piece->len > 0 &&
                (!inside || ULM_ITEMS(piece, ulm_track_row)->track != row->track)) {
                take(context, ULM_ITEMS(piece, ulm_track_row), piece->len, times.values);
                g_array_set_size(piece, 0);
            }
            if (inside)
                g_array_append_val(piece, *row);
        }
    }
    if (piece->len > 0)
        take(context, ULM_ITEMS(piece, ulm_track_row), piece->len, times.values);
    return ULM_OK;
}
