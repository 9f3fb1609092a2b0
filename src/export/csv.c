/* Tracks and localizations as CSV, in SI. */
#include "export/output.h"
#include "export/pieces.h"

static void write_track(void *file, const ulm_track_row *rows, size_t count,
                        const double *times_s) {
    for (const ulm_track_row *row = rows; row < rows + count; row++) {
        fprintf(file, "%lld,%lld", (long long)row->track, (long long)row->frame);
        ulm_write_cells(file, "%.12g", &times_s[row->frame], 1);
        ulm_write_cells(file, "%.8g", row->position_m, 3);
        ulm_write_cells(file, "%.7g", row->velocity_m_s, 3);
        ulm_write_cells(file, "%.4g", &(double){row->snr_db}, 1);
        fprintf(file, ",%d\n", row->predicted);
    }
}

static ulm_status fill_tracks(FILE *file, const void *job, ulm_error *err) {
    fputs("track,frame,time_s,x_m,y_m,z_m,vx_m_s,vy_m_s,vz_m_s,snr_db,predicted\n", file);
    return ulm_each_piece(job, write_track, file, err);
}

static ulm_status fill_points(FILE *file, const void *context, ulm_error *err) {
    const ulm_export_job *job = context;
    const size_t total = ulm_table_rows(job->result, &ulm_point_table);
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    fputs("frame,x_m,y_m,z_m,x_error_m,y_error_m,z_error_m,snr_db\n", file);
    for (size_t first = 0; first < total; first += points->len) {
        ULM_TRY(ulm_table_read_part(job->result, &ulm_point_table, first,
                                    MIN(ULM_ROWS_PER_READ, total - first),
                                    g_array_set_size(points, 0), err));
        for (guint i = 0; i < points->len; i++) {
            const ulm_point *p = &g_array_index(points, ulm_point, i);
            if (!ulm_in_region(job, p->position_m))
                continue;
            fprintf(file, "%lld", (long long)p->frame);
            ulm_write_cells(file, "%.8g", p->position_m, 3);
            ulm_write_cells(file, "%.4g",
                            (double[]){p->error_m[0], p->error_m[1], p->error_m[2], p->snr_db}, 4);
            putc_unlocked('\n', file);
        }
    }
    return ULM_OK;
}

ulm_status ulm_export_csv(const ulm_export_job *job, ulm_error *err) {
    ULM_TRY(ulm_export_file(job, "tracks.csv", fill_tracks, job, err));
    return ulm_export_file(job, "localizations.csv", fill_points, job, err);
}
