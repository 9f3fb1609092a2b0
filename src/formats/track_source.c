#include "formats/track_source.h"

#include "formats/result.h"
#include "parallel/world.h"

enum { BATCH_ROWS = 1 << 16, MOST_FRAMES = 1 << 28, MOST_VOXELS_ALONG = 1 << 20 };

static bool read_grid(hid_t file, const char *group_name, const char *dataset, ulm_grid *grid) {
    const ulm_h5_shape shape = ulm_h5_shape_of(file, dataset);
    g_auto(ulm_h5) group = H5Gopen2(file, group_name, H5P_DEFAULT);
    ulm_grid found = {0};
    if (shape.rank != 3 || !ulm_h5_attribute(group, "origin", 3, found.origin_m) ||
        !ulm_h5_attribute(group, "step", 3, found.step_m))
        return false;
    ULM_EACH_AXIS (k) {
        if (shape.size[2 - k] - 1 >= MOST_VOXELS_ALONG || !(fabs(found.origin_m[k]) < 10) ||
            !(found.step_m[k] > 1e-8 && found.step_m[k] < 1))
            return false;
        found.size[k] = (int)shape.size[2 - k];
    }
    *grid = found;
    return true;
}

static ulm_status read_frames(ulm_track_source *s, ulm_error *err) {
    g_auto(ulm_rows) times = {0}, used = {0}, firsts = {0};
    ULM_TRY(ulm_h5_read_all(s->file, "frames/time", MOST_FRAMES, &times, err));
    ULM_TRY(ulm_h5_read_all(s->file, "frames/used", MOST_FRAMES, &used, err));
    if (ulm_h5_has(s->file, "ensembles/first_frame"))
        ULM_TRY(ulm_h5_read_all(s->file, "ensembles/first_frame", MOST_FRAMES, &firsts, err));
    if (times.count == 0 || used.count != times.count)
        return ulm_refuse(err, "/frames/time and /frames/used must have a row for every frame");
    s->n_frames = times.count;
    s->frames = g_new(ulm_result_frame, s->n_frames);
    bool counted = false;
    for (size_t f = 0, next = 0; f < s->n_frames; f++) {
        for (; next < firsts.count && firsts.values[next] <= (double)f; next++)
            counted = false;
        const bool is_used = used.values[f] != 0;
        s->used_ensembles += is_used && !counted;
        counted = counted || is_used;
        s->frames[f] = (ulm_result_frame){times.values[f], s->used_frames,
                                          MAX(s->used_ensembles, 1) - 1, is_used};
        s->used_frames += is_used;
        if (!isfinite(times.values[f]))
            return ulm_refuse(err, "/frames/time is not finite");
    }
    return ULM_OK;
}

static ulm_status read_header(ulm_track_source *s, ulm_error *err) {
    if (!ulm_h5_has(s->file, "tracks/position") ||
        !read_grid(s->file, "maps", "maps/density", &s->map_grid))
        return ulm_refuse(err, "is not a result of 'vasculum run'");
    read_grid(s->file, "images", "images/power_doppler", &s->image_grid);
    ULM_TRY(read_frames(s, err));
    s->rows = ulm_table_rows(s->file, &ulm_track_table);
    /* Another program's result may lack these two. */
    s->wavelength_m = 10 * s->map_grid.step_m[ULM_X];
    s->frame_rate_hz = 1 / (s->frames[s->n_frames > 1].time_s - s->frames[0].time_s);
    ulm_h5_attribute(s->file, "wavelength", 1, &s->wavelength_m);
    ulm_h5_attribute(s->file, "frame_rate", 1, &s->frame_rate_hz);
    if (!(s->wavelength_m > 1e-6 && s->wavelength_m < 1) ||
        !(s->frame_rate_hz > 1e-3 && s->frame_rate_hz < 1e7))
        return ulm_refuse(err, "its wavelength or frame rate is out of range");
    return ULM_OK;
}

ulm_status ulm_track_source_open(MPI_Comm comm, const char *path, ulm_track_source *source,
                                 ulm_error *err) {
    *source = (ulm_track_source){comm, path, H5I_INVALID_HID};
    ULM_TRY(ulm_agree(comm, ulm_result_open(path, &source->file, err), err));
    return ulm_agree(comm, ulm_error_at(read_header(source, err), path, err), err);
}

void ulm_track_source_clear(ulm_track_source *source) {
    ulm_h5_close(&source->file);
    g_clear_pointer(&source->frames, g_free);
}

static ulm_status check_track(const ulm_track_source *s, const ulm_track *track, ulm_error *err) {
    const ulm_grid *grid = &s->map_grid;
    for (const ulm_track_row *row = track->rows; row < track->rows + track->count; row++) {
        bool sound = (uint64_t)row->frame < s->n_frames &&
                     (row == track->rows || row->frame > row[-1].frame);
        ULM_EACH_AXIS (k)
            sound = sound && fabs(row->velocity_m_s[k]) < 1e3 &&
                    fabs(row->position_m[k] - grid->origin_m[k]) <
                        2 * grid->size[k] * grid->step_m[k] + 100 * s->wavelength_m;
        if (!sound)
            return ulm_refuse(err,
                              "row %zu of /tracks is out of order, outside /frames, not finite or "
                              "far from the map",
                              track->first_row + (size_t)(row - track->rows));
    }
    return ULM_OK;
}

/* The tracks that start among the batch's rows. The row before tells whether the first does. */
static ulm_status take_batch(const ulm_track_source *s, size_t batch, GArray *rows,
                             ulm_track_taker *take, void *context, ulm_error *err) {
    const size_t base = batch * BATCH_ROWS - (batch > 0),
                 end = MIN((batch + 1) * BATCH_ROWS, s->rows);
    g_array_set_size(rows, 0);
    for (size_t start = 0, i = 0; base + start < end; i++) {
        if (i == rows->len && base + i < s->rows)
            ULM_TRY(ulm_table_read_part(s->file, &ulm_track_table, base + i,
                                        MIN(i == 0 ? BATCH_ROWS + 1024 : 4096, s->rows - base - i),
                                        rows, err));
        const ulm_track_row *all = ULM_ITEMS(rows, ulm_track_row);
        if (i < rows->len && all[i].track == all[start].track)
            continue;
        const ulm_track track = {all + start, i - start, base + start};
        if (start > 0 || batch == 0) {
            ULM_TRY(check_track(s, &track, err));
            take(context, &track);
        }
        start = i;
    }
    return ULM_OK;
}

ulm_status ulm_each_track(const ulm_track_source *source, ulm_track_taker *take,
                          void (*exchange)(void *context), void *context, ulm_error *err) {
    const size_t batches = ulm_divide_up(source->rows, BATCH_ROWS);
    const size_t ranks = (size_t)ulm_ranks(source->comm), me = (size_t)ulm_rank(source->comm);
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    ulm_status status = ULM_OK;
    for (size_t first = 0; first < batches; first += ranks) {
        if (first + me < batches && status == ULM_OK)
            status = take_batch(source, first + me, rows, take, context, err);
        if (exchange)
            exchange(context);
    }
    return ulm_agree(source->comm, ulm_error_at(status, source->path, err), err);
}
