#include "report/sample.h"

#include "report/lines.h"

enum {
    MOST_PARTS = 256,
    PART_ROWS = 4096,
    TIME_BINS = 200,
    CROWDING_FRAMES = 64,
    CROWDING_BUBBLES = 64, /* in each */
    MOST_IN_A_FRAME = 1 << 16,
};

double ulm_array_quantile(const GArray *values, double share) {
    g_autofree double *copy = g_memdup2(values->data, values->len * sizeof(double));
    return ulm_quantile(copy, values->len, share);
}

static void add_track(const ulm_stored_result *r, const ulm_track_row *rows, size_t count,
                      ulm_sample *s) {
    g_autofree ulm_vertex *points = g_new0(ulm_vertex, count);
    double mean_mm_s = 0;
    for (size_t i = 0; i < count; i++) {
        const double speed_mm_s = 1e3 * ulm_length(rows[i].velocity_m_s);
        ULM_EACH_AXIS (k)
            points[i].position_m[k] = (float)rows[i].position_m[k];
        points[i].values[ULM_SHOWS_SPEED] = (float)speed_mm_s;
        points[i].values[ULM_SHOWS_TIME] = (float)ulm_time_of(r, rows[i].frame);
        mean_mm_s += speed_mm_s / (double)count;
    }
    ulm_add_line(s->vertices, &r->header.map_grid, points, count);
    g_array_append_vals(s->lengths, &(double){(double)count}, 1);
    g_array_append_vals(s->speeds_mm_s, &mean_mm_s, isfinite(mean_mm_s) != 0);
}

/* Takes the tracks that start in the part, to their ends, so that long ones are as likely as short
 * ones. */
static ulm_status add_part(const ulm_stored_result *r, size_t first, size_t end, ulm_sample *s,
                           ulm_error *err) {
    const size_t total = r->header.track_rows, from = first - (first > 0);
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    ULM_TRY(ulm_table_read_part(r->file, &ulm_track_table, from,
                                MIN(end + PART_ROWS / 16, total) - from, rows, err));
    for (size_t start = 0, i = 1; from + start < end; i++) {
        if (i == rows->len && from + i < total && from + start >= first)
            ULM_TRY(ulm_table_read_part(r->file, &ulm_track_table, from + i,
                                        MIN(PART_ROWS, total - from - i), rows, err));
        const ulm_track_row *all = ULM_ITEMS(rows, ulm_track_row);
        if (i < rows->len && all[i].track == all[start].track)
            continue;
        if (from + start >= first)
            add_track(r, all + start, i - start, s);
        start = i;
    }
    return ULM_OK;
}

static ulm_status sample_tracks(const ulm_stored_result *r, ulm_sample *s, ulm_error *err) {
    const size_t total = r->header.track_rows;
    const size_t parts = MIN(ulm_divide_up(total, PART_ROWS), MOST_PARTS);
    for (size_t part = 0; part < parts; part++) {
        const size_t first = ulm_share(total, part, parts);
        ULM_TRY(
            add_part(r, first, MIN(first + PART_ROWS, ulm_share(total, part + 1, parts)), s, err));
    }
    return ULM_OK;
}

/* The localizations, which are in the order of their frames. */
typedef struct {
    ulm_h5 frames, positions;
    size_t rows;
    bool damaged;
} point_table;

static void read_rows(point_table *t, hid_t column, size_t first, size_t count, void *into) {
    t->damaged |=
        count > 0 &&
        ulm_h5_read_box(column, column == t->frames ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE,
                        (hsize_t[]){first, 0}, (hsize_t[]){count, 3}, into) < 0;
}

static size_t rows_before(point_table *t, int64_t frame) {
    int64_t frames[1024] = {0};
    size_t low = 0, high = t->rows;
    while (high - low > G_N_ELEMENTS(frames)) {
        const size_t middle = (low + high) / 2;
        read_rows(t, t->frames, middle, 1, frames);
        *(frames[0] < frame ? &low : &high) = middle;
    }
    read_rows(t, t->frames, low, high - low, frames);
    size_t earlier = 0;
    while (low + earlier < high && frames[earlier] < frame)
        earlier++;
    return low + earlier;
}

static void count_bubbles(const ulm_stored_result *r, point_table *t, ulm_sample *s) {
    const size_t frames = r->header.frames, bins = MIN(frames, TIME_BINS);
    const GArray *motion = r->header.motion;
    for (size_t bin = 0, before = 0; bin < bins; bin++) {
        const size_t first = ulm_share(frames, bin, bins), end = ulm_share(frames, bin + 1, bins);
        const size_t through = rows_before(t, (int64_t)end);
        double used = 0;
        for (size_t f = first; f < end; f++)
            used += f >= motion->len || g_array_index(motion, ulm_frame_motion, f).used;
        g_array_append_vals(s->times_s, &(double){ulm_time_of(r, (int64_t)(first + end) / 2)}, 1);
        g_array_append_vals(s->bubbles,
                            &(double){used > 0 ? (double)(through - before) / used : NAN}, 1);
        before = through;
    }
}

/* Nearer bubbles merge, so they are counted out to some widths of the PSF. Frames are chosen by
 * their rows: it is the peak of a bolus that matters. */
static double crowding(const ulm_stored_result *r, point_table *t) {
    const double reach = 2.5;
    const size_t frames = MIN(t->rows, CROWDING_FRAMES);
    double width_m[3], neighbours = 0, bubbles = 0, volumes = 1;
    ULM_EACH_AXIS (k) {
        const double measured_m = r->header.psf_width_m[k];
        width_m[k] = measured_m > 0 ? measured_m : (k == ULM_Z ? 1.5 : 2) * r->header.wavelength_m;
        volumes *= r->header.map_grid.size[k] > 1 ? 2 * reach : 1;
    }
    for (size_t i = 0; i < frames; i++) {
        int64_t frame = 0;
        read_rows(t, t->frames, ulm_share(t->rows, 2 * i + 1, 2 * frames), 1, &frame);
        const size_t first = rows_before(t, frame),
                     end = rows_before(t, MIN(frame, INT64_MAX - 1) + 1);
        const size_t count = end > first ? MIN(end - first, MOST_IN_A_FRAME) : 0;
        g_autofree double *at_m = g_new0(double, 3 * count);
        read_rows(t, t->positions, first, count, at_m);
        for (size_t a = 0; a < count; a += ulm_divide_up(count, CROWDING_BUBBLES)) {
            bubbles++;
            for (size_t b = 0; b < count; b++) {
                double apart[3];
                ULM_EACH_AXIS (k)
                    apart[k] = (at_m[3 * a + (size_t)k] - at_m[3 * b + (size_t)k]) / width_m[k];
                neighbours += a != b && ulm_dot(apart, apart) < reach * reach;
            }
        }
    }
    return neighbours / bubbles / volumes;
}

ulm_status ulm_sample_read(const ulm_stored_result *r, ulm_sample *s, ulm_error *err) {
    *s = (ulm_sample){ULM_ARRAY(ulm_vertex), ULM_ARRAY(double), ULM_ARRAY(double),
                      ULM_ARRAY(double), ULM_ARRAY(double)};
    ULM_TRY(sample_tracks(r, s, err));
    if (r->header.points > 0) /* checks the shapes */
        ULM_TRY(ulm_table_read_part(r->file, &ulm_point_table, 0, 0, s->bubbles, err));
    g_auto(ulm_h5) frames = H5Dopen2(r->file, "localizations/frame", H5P_DEFAULT);
    g_auto(ulm_h5) positions = H5Dopen2(r->file, "localizations/position", H5P_DEFAULT);
    point_table table = {frames, positions, r->header.points};
    count_bubbles(r, &table, s);
    s->crowding = crowding(r, &table);
    return table.damaged ? ulm_refuse(err, "cannot read /localizations") : ULM_OK;
}

void ulm_sample_clear(ulm_sample *s) {
    GArray **arrays[] = {&s->vertices, &s->lengths, &s->speeds_mm_s, &s->times_s, &s->bubbles};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_clear_pointer(arrays[i], g_array_unref);
}
