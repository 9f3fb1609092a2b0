#include "support/testing.h"
#include "track/smooth.h"
#include "track/tracker.h"

static ulm_point point_at(int64_t frame, double x_mm, double y_mm, double z_mm) {
    const float error_m = (float)(0.05 * WAVELENGTH);
    return (ulm_point){frame, {x_mm * MM, y_mm * MM, z_mm * MM}, {error_m, error_m, error_m}, 20};
}

static void add(GArray *points, ulm_point point) {
    g_array_append_val(points, point);
}

/* A bubble that moves 0.02 mm a frame along x. */
static void add_bubble(GArray *points, int first, int last, int stride) {
    for (int frame = first; frame <= last; frame += stride)
        add(points, point_at(frame, 0.02 * frame, 0, 8));
}

static ulm_track_options options_with(double gate_mm, int max_gap, int min_points) {
    return (ulm_track_options){.max_speed_m_s = gate_mm * MM * FRAME_RATE,
                               .max_gap = max_gap,
                               .min_points = min_points,
                               .smoothing_wavelengths = 1.2,
                               .wavelength_m = WAVELENGTH,
                               .frame_rate_hz = FRAME_RATE};
}

typedef struct {
    int ensembles, frames; /* of each */
    bool continuous;
} recording;

static const recording single = {1, 200, false};

/* The rows of the tracks that start in ensembles `first` to `end` - 1, as one rank makes them. */
static void track_share(GArray *points, ulm_track_options options, recording r, int first, int end,
                        GArray *rows) {
    g_autoptr(ulm_tracker) tracker = ulm_tracker_new(&options);
    g_array_sort(points, ulm_point_order);
    const guint before = rows->len;
    for (int e = MAX(first - ULM_TRACKER_LEAD_IN, 0);
         e < end || ulm_tracker_oldest_start(tracker) < INT64_MAX; e++) {
        g_autoptr(GArray) own = ULM_ARRAY(ulm_point);
        for (guint i = 0; i < points->len; i++)
            if (g_array_index(points, ulm_point, i).frame / r.frames == e)
                add(own, g_array_index(points, ulm_point, i));
        const ulm_tracker_input input = {own, (int64_t)(e + 1) * r.frames,
                                         r.continuous && e + 1 < r.ensembles,
                                         e >= first && e < end};
        ulm_tracker_add(tracker, &input, rows);
    }
    for (guint i = before; before > 0 && i < rows->len; i++)
        g_array_index(rows, ulm_track_row, i).track +=
            g_array_index(rows, ulm_track_row, before - 1).track + 1;
}

static GArray *track_on(int ranks, GArray *points, ulm_track_options options, recording r) {
    GArray *rows = ULM_ARRAY(ulm_track_row);
    for (int rank = 0; rank < ranks; rank++)
        track_share(points, options, r, r.ensembles * rank / ranks,
                    r.ensembles * (rank + 1) / ranks, rows);
    return rows;
}

/* `wanted` lists each track as first frame, last frame and detections: "0-6:4 10-19:10". */
static void expect_tracks(GArray *points, ulm_track_options options, recording r,
                          const char *wanted) {
    for (int ranks = 1; ranks <= r.ensembles; ranks++) {
        g_autoptr(GArray) rows = track_on(ranks, points, options, r);
        g_autoptr(GString) found = g_string_new("");
        const ulm_track_row *all = ULM_ITEMS(rows, ulm_track_row);
        for (guint first = 0, end = 0; first < rows->len; first = end) {
            int seen = 0;
            for (; end < rows->len && all[end].track == all[first].track; end++)
                seen += !all[end].predicted;
            cr_expect_eq(all[end - 1].frame - all[first].frame + 1, end - first, "one row a frame");
            g_string_append_printf(found, "%s%d-%d:%d", first ? " " : "", (int)all[first].frame,
                                   (int)all[end - 1].frame, seen);
        }
        cr_expect(g_str_equal(found->str, wanted), "'%s', not '%s', on %d ranks", found->str,
                  wanted, ranks);
    }
}

Test(tracking, counts_empty_frames_in_a_gap) {
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    add_bubble(points, 0, 2, 1);
    add_bubble(points, 6, 7, 1);
    expect_tracks(points, options_with(0.1, 2, 2), single, "0-2:3 6-7:2");
    expect_tracks(points, options_with(0.1, 3, 2), single, "0-7:5");
}

Test(tracking, starts_tracks_after_empty_frames) {
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    add_bubble(points, 2, 9, 1);
    add_bubble(points, 150, 159, 1);
    expect_tracks(points, options_with(0.1, 2, 8), single, "2-9:8 150-159:10");
    expect_tracks(points, options_with(0.1, 2, 9), single, "150-159:10");
}

Test(tracking, closes_gaps_without_an_adjacent_pair) {
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    add_bubble(points, 0, 6, 2);
    expect_tracks(points, options_with(0.1, 1, 2), single, "0-6:4");
}

Test(tracking, links_a_dense_lattice) {
    enum { SIDE = 22, COUNT = SIDE * SIDE * SIDE };
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    for (int frame = 0; frame < 2; frame++)
        ULM_EACH_ROW (((ulm_box){.size = {SIDE, SIDE, SIDE}}), y, z)
            for (int x = 0; x < SIDE; x++)
                add(points, point_at(frame, 0.1 * x + 0.01 * frame, 0.1 * y, 0.1 * z));
    g_autofree int *previous = g_new(int, points->len);
    const ulm_track_options options = options_with(0.15, 0, 2);
    ulm_link(ULM_ITEMS(points, ulm_point), 2 * COUNT, &options, previous);
    int right = 0;
    for (int i = 0; i < COUNT; i++)
        right += previous[COUNT + i] == i;
    cr_expect_eq(right, 10648);
}

Test(tracking, follows_a_lone_bubble) {
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    expect_tracks(points, options_with(0.1, 0, 2), single, "");
    add_bubble(points, 0, 9, 1);
    expect_tracks(points, options_with(0.1, 0, 2), single, "0-9:10");
}

Test(tracking, gives_a_detection_to_one_track) {
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    for (int frame = 0; frame < 3; frame++) {
        add(points, point_at(frame, 0, 0, 8));
        add(points, point_at(frame, 0.1, 0, 8));
    }
    add(points, point_at(3, 0.04, 0, 8));
    expect_tracks(points, options_with(0.1, 0, 2), single, "0-3:4 0-2:3");
}

Test(tracking, gates_on_distance_along_any_axis) {
    const ulm_point steps[] = {point_at(1, 0.2, 0, 8), point_at(1, 0, 0.2, 8),
                               point_at(1, 0, 0, 8.1)};
    for (int i = 0; i < 3; i++) {
        g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
        add(points, point_at(0, 0, 0, 8));
        add(points, steps[i]);
        expect_tracks(points, options_with(0.12, 0, 2), single, i == ULM_Z ? "0-1:2" : "");
    }
}

Test(tracking, crosses_ensembles_unless_the_recording_pauses) {
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    add_bubble(points, 195, 204, 1);
    expect_tracks(points, options_with(0.1, 2, 8), (recording){3, 200, true}, "195-204:10");
    expect_tracks(points, options_with(0.1, 2, 8), (recording){3, 200, false}, "");
    expect_tracks(points, options_with(0.1, 2, 5), (recording){3, 200, false},
                  "195-199:5 200-204:5");
}

static void expect_velocity(ulm_point from, ulm_point to, const double wanted_m_s[3]) {
    g_autoptr(GArray) points =
        g_array_append_vals(ULM_ARRAY(ulm_point), (ulm_point[]){from, to}, 2);
    g_autoptr(GArray) rows = track_on(1, points, options_with(0.1, 2, 2), single);
    cr_assert_eq(rows->len, to.frame - from.frame + 1);
    for (guint i = 0; i < rows->len; i++)
        expect_near(ulm_distance(g_array_index(rows, ulm_track_row, i).velocity_m_s, wanted_m_s), 0,
                    1e-6);
}

Test(tracking, speed_allows_for_the_frame_lag) {
    const ulm_point pair[] = {point_at(0, 0, 0, 8), point_at(3, 0.06, 0, 8)};
    const ulm_track_options options = options_with(0.1, 2, 2);
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    ulm_smooth_track(pair, 2, 0, &options, rows);
    cr_assert_eq(rows->len, 4);
    for (guint i = 0; i < rows->len; i++)
        expect_near(g_array_index(rows, ulm_track_row, i).velocity_m_s[ULM_X], 0.01, 1e-6);
    expect_velocity(pair[0], point_at(2, 0.04, 0, 8), (double[]){0.01, 0, 0});
}

Test(tracking, axial_velocity_is_positive_away_from_the_probe) {
    expect_velocity(point_at(0, 0, 0, 8), point_at(1, 0, 0, 8.02), (double[]){0, 0, 0.01});
}

static GArray *crowd(ulm_random *random, int frames) {
    GArray *points = ULM_ARRAY(ulm_point);
    for (int bubble = 0; bubble < 40; bubble++) {
        const int first = (int)random_below(random, (size_t)frames),
                  length = (int)random_below(random, 90);
        double start_mm[3], step_mm[3], at[3];
        ULM_EACH_AXIS (k) {
            start_mm[k] = ulm_uniform(random, 0, 0.6);
            step_mm[k] = ulm_uniform(random, -0.02, 0.02);
        }
        for (int frame = first; frame < MIN(first + length, frames); frame++) {
            ULM_EACH_AXIS (k)
                at[k] = start_mm[k] + (frame - first) * step_mm[k] + 0.012 * ulm_normal(random);
            if (random_below(random, 4) > 0)
                add(points, point_at(frame, at[0], at[1], at[2]));
        }
    }
    return points;
}

Test(tracking, is_the_same_however_ensembles_are_dealt) {
    for (uint64_t seed = 0; seed < 24; seed++) {
        ulm_random random = {seed};
        /* Some ensembles are shorter than the longest gap. */
        const int frames = 3 + (int)random_below(&random, 30);
        const recording r = {120 / frames, frames, true};
        const ulm_track_options options = options_with(0.2, (int)random_below(&random, 12), 3);
        g_autoptr(GArray) points = crowd(&random, r.ensembles * r.frames);
        g_autoptr(GArray) alone = track_on(1, points, options, r);
        g_autoptr(GArray) dealt = track_on(2 + (int)random_below(&random, 6), points, options, r);
        cr_assert(alone->len > 0 && alone->len == dealt->len, "seed %d: %u and %u rows", (int)seed,
                  alone->len, dealt->len);
        for (guint i = 0; i < alone->len; i++) {
            const ulm_track_row *a = &g_array_index(alone, ulm_track_row, i),
                                *b = &g_array_index(dealt, ulm_track_row, i);
            cr_assert(a->track == b->track && a->frame == b->frame &&
                          ulm_distance(a->position_m, b->position_m) == 0,
                      "seed %d, row %u", (int)seed, i);
        }
    }
}

/* Which of the last two points follows the one before them. */
static int successor(GArray *points) {
    g_autofree int *previous = g_new(int, points->len);
    const ulm_track_options options = options_with(0.1, 0, 2);
    const int count = (int)points->len;
    ulm_link(ULM_ITEMS(points, ulm_point), count, &options, previous);
    return previous[count - 2] == count - 3 ? 0 : previous[count - 1] == count - 3 ? 1 : -1;
}

Test(tracking, prefers_the_same_brightness_and_obeys_the_refit) {
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
    add(points, point_at(0, 0, 0, 8));
    add(points, point_at(1, 0.02, 0, 8));
    add(points, point_at(1, -0.03, 0, 8));
    ulm_point *all = ULM_ITEMS(points, ulm_point);
    cr_expect_eq(successor(points), 0);
    all[1].snr_db += 10;
    cr_expect_eq(successor(points), 1);
    all[0].path = all[1].path = 7;
    cr_expect_eq(successor(points), 0);
}

Test(tracking, starts_along_the_flow_that_earlier_bubbles_showed) {
    for (int earlier = 0; earlier < 2; earlier++) {
        g_autoptr(GArray) points = ULM_ARRAY(ulm_point);
        for (int frame = 0; earlier && frame < 12; frame++)
            add(points, point_at(frame, 0.06 * (frame - 10), 0, 8));
        add(points, point_at(20, 0, 0, 8));
        add(points, point_at(21, 0, 0.05, 8));
        add(points, point_at(21, 0.06, 0, 8));
        cr_expect_eq(successor(points), earlier);
    }
}
