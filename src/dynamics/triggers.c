#include "dynamics/heartbeat.h"
#include "storage/sheet.h"

static ulm_status read_times(const char *path, double **times_s, size_t *count, ulm_error *err) {
    const char *const names[] = {"time", "trigger", "trigger_time", "t", "onset", "r_peak", NULL};
    g_auto(ulm_sheet) sheet = {0};
    ulm_sheet_column column;
    ULM_TRY(ulm_sheet_read(path, 1, &sheet, err));
    ULM_TRY(ulm_sheet_need(&sheet, names, sheet.n_columns == 1 ? 0 : -1, &column, err));
    ULM_TRY(ulm_sheet_numbers(&sheet, &column, "s", times_s, err));
    *count = sheet.n_rows;
    for (size_t i = 1; i < sheet.n_rows; i++)
        if ((*times_s)[i] - (*times_s)[i - 1] < 0.02)
            return ulm_refuse(err,
                              "%s: line %d: each time must be a later beat than the one before",
                              path, sheet.rows[i].line);
    return ULM_OK;
}

ulm_status ulm_heartbeat_from_triggers(const ulm_track_source *source, const char *path,
                                       ulm_cardiac_phases *heartbeat, ulm_error *err) {
    g_autofree double *times_s = NULL;
    size_t count = 0, gated = 0;
    ULM_TRY(read_times(path, &times_s, &count, err));
    g_autofree double *periods_s = g_new0(double, count + 1);
    for (size_t i = 1; i < count; i++)
        periods_s[i - 1] = times_s[i] - times_s[i - 1];
    const double period_s = ulm_quantile(periods_s, count - 1, 0.5);
    if (!(period_s < 5))
        return ulm_refuse(err,
                          "%s: needs two or more beats, under 5 s apart; for milliseconds, head "
                          "the column time_ms",
                          path);
    *heartbeat = (ulm_cardiac_phases){"trigger", 1 / period_s, g_new(double, source->n_frames)};
    for (size_t f = 0, next = 1; f < source->n_frames; f++) {
        const double time_s = source->frames[f].time_s;
        while (next + 1 < count && times_s[next] <= time_s)
            next++;
        const double cycle_s = times_s[next] - times_s[next - 1],
                     phase = (time_s - times_s[next - 1]) / cycle_s;
        /* A cycle that long has lost a trigger. */
        heartbeat->phases[f] = phase >= 0 && phase < 1 && cycle_s < 1.6 * period_s ? phase : NAN;
        gated += source->frames[f].used && !isnan(heartbeat->phases[f]);
    }
    if (gated == 0)
        return ulm_refuse(err, "%s: its beats run from %g to %g s, but the frames from %g to %g s",
                          path, times_s[0], times_s[count - 1], source->frames[0].time_s,
                          source->frames[source->n_frames - 1].time_s);
    return ULM_OK;
}
