#include "dynamics/stimulus.h"

#include "storage/sheet.h"

typedef struct {
    double time_s, change;
} edge;

static int by_time(const void *a, const void *b) {
    return ULM_ORDER(((const edge *)a)->time_s, ((const edge *)b)->time_s);
}

static ulm_status read_edges(const char *path, GArray *edges, ulm_error *err) {
    g_auto(ulm_sheet) sheet = {0};
    ulm_sheet_column time, second;
    ULM_TRY(ulm_sheet_read(path, 2, &sheet, err));
    ULM_TRY(ulm_sheet_find(&sheet, (const char *[]){"duration", NULL}, -1, &second, err));
    const bool as_blocks = second.index >= 0;
    if (!as_blocks)
        ULM_TRY(ulm_sheet_need(&sheet, (const char *[]){"value", "stimulus", "stim", "level", NULL},
                               1, &second, err));
    ULM_TRY(ulm_sheet_need(&sheet, (const char *[]){"onset", "time", "start", "t", NULL}, 0, &time,
                           err));
    g_autofree double *times_s = NULL, *values = NULL;
    ULM_TRY(ulm_sheet_numbers(&sheet, &time, "s", &times_s, err));
    ULM_TRY(ulm_sheet_numbers(&sheet, &second, as_blocks ? "s" : NULL, &values, err));
    bool varies = as_blocks;
    for (size_t i = 0; i < sheet.n_rows; i++) {
        if (as_blocks ? values[i] <= 0 : i > 0 && times_s[i] < times_s[i - 1])
            return ulm_refuse(err, "%s: line %d: %s", path, sheet.rows[i].line,
                              as_blocks ? "a duration must be over 0" : "the time goes back");
        const edge block[] = {{times_s[i], 1}, {times_s[i] + values[i], -1}};
        const edge step = {times_s[i], values[i] - (i > 0 ? values[i - 1] : 0)};
        g_array_append_vals(edges, as_blocks ? block : &step, as_blocks ? 2 : 1);
        varies = varies || (i > 0 && step.change != 0);
    }
    if (!varies)
        return ulm_refuse(
            err, "%s: the value never changes; for blocks, head the columns onset and duration",
            path);
    g_array_sort(edges, by_time);
    return ULM_OK;
}

ulm_status ulm_read_stimulus(const ulm_track_source *source, const char *path, double delay_s,
                             double **levels, ulm_error *err) {
    g_autoptr(GArray) edges = ULM_ARRAY(edge);
    ULM_TRY(read_edges(path, edges, err));
    const edge *all = ULM_ITEMS(edges, edge);
    double level = 0, lowest = INFINITY, highest = -INFINITY;
    *levels = g_new0(double, source->n_frames);
    for (size_t f = 0, next = 0; f < source->n_frames; f++) {
        for (; next < edges->len && all[next].time_s + delay_s <= source->frames[f].time_s; next++)
            level += all[next].change;
        (*levels)[f] = level;
        lowest = source->frames[f].used ? fmin(lowest, level) : lowest;
        highest = source->frames[f].used ? fmax(highest, level) : highest;
    }
    if (!(highest > lowest))
        return ulm_refuse(err,
                          "%s: the stimulus runs from %g to %g s, and does not change within the "
                          "frames, from %g to %g s",
                          path, all[0].time_s, all[edges->len - 1].time_s, source->frames[0].time_s,
                          source->frames[source->n_frames - 1].time_s);
    for (size_t f = 0; f < source->n_frames; f++)
        (*levels)[f] = ((*levels)[f] - lowest) / (highest - lowest);
    return ULM_OK;
}
