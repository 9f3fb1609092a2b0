#include "stitch/sketch.h"

#include "base/random.h"
#include "parallel/world.h"
#include "vessels/vectors.h"

enum { MOST_WAYPOINTS = 1 << 17, CENTRING_STEPS = 3 };
static const double spacing = 0.5, same_way = 0.87 /* the cosine of 30 degrees */;
static const double clearance = 0.5; /* a face cuts off part of a vessel that is nearer */

static const double hull_axes[ULM_HULL_AXES][3] = {
    {1, 0, 0}, {0, 1, 0},  {0, 0, 1}, {1, 1, 0},  {1, -1, 0}, {1, 0, 1}, {1, 0, -1},
    {0, 1, 1}, {0, 1, -1}, {1, 1, 1}, {1, 1, -1}, {1, -1, 1}, {-1, 1, 1}};

typedef struct {
    const ulm_track_source *source;
    double wavelength_m;
    double share; /* of the tracks, that is kept */
    double count; /* of all their waypoints */
    GArray *stops, *fresh, *kept;
} sampler;

typedef struct {
    double at[3], frame;
} stop;

/* Evenly spaced as the crow flies, so a bubble that dithers counts no more than a fast one. */
static void find_stops(const sampler *s, const ulm_track *track) {
    stop last = {0}, from = {0};
    g_array_set_size(s->stops, 0);
    for (size_t i = 0; i < track->count; i++) {
        stop to = {.frame = (double)track->rows[i].frame};
        ULM_EACH_AXIS (k)
            to.at[k] = track->rows[i].position_m[k] / s->wavelength_m;
        if (i == 0) {
            last = to;
            g_array_append_val(s->stops, last);
        }
        while (ulm_distance(last.at, to.at) >= spacing) {
            const double near = ulm_distance(last.at, from.at);
            const double part = (spacing - near) / (ulm_distance(last.at, to.at) - near);
            ULM_EACH_AXIS (k)
                from.at[k] += part * (to.at[k] - from.at[k]);
            from.frame += part * (to.frame - from.frame);
            last = from;
            g_array_append_val(s->stops, last);
        }
        from = to;
    }
}

static void sample_track(void *context, const ulm_track *track) {
    sampler *s = context;
    find_stops(s, track);
    s->count += MAX(s->stops->len, 2) - 2;
    if (ulm_uniform(&(ulm_random){track->first_row}, 0, 1) > s->share)
        return;
    const stop *stops = ULM_ITEMS(s->stops, stop);
    for (guint i = 1; i + 1 < s->stops->len; i++) {
        const double frames = stops[i + 1].frame - stops[i - 1].frame;
        ulm_mark mark = {.log_speed = (float)log(s->source->frame_rate_hz / frames), .tracks = 1};
        ULM_EACH_AXIS (k) {
            mark.at[k] = stops[i].at[k];
            mark.way[k] = stops[i + 1].at[k] - stops[i - 1].at[k];
        }
        if (ulm_length(mark.way) < spacing) /* it doubles back */
            continue;
        ulm_normalize(mark.way);
        g_array_append_val(s->fresh, mark);
    }
}

static void gather_sample(void *context) {
    const sampler *s = context;
    ulm_gather_all(s->source->comm, s->fresh);
    g_array_append_vals(s->kept, s->fresh->data, s->fresh->len);
    g_array_set_size(s->fresh, 0);
}

static double mark_extent(const void *marks, size_t i, double centre[3]) {
    ULM_EACH_AXIS (k)
        centre[k] = ((const ulm_mark *)marks)[i].at[k];
    return 0;
}

ulm_buckets ulm_file_marks(const ulm_mark *marks, size_t count, double cell) {
    return ulm_buckets_new(count, mark_extent, marks, cell);
}

static ulm_box cells_of_window(const ulm_sketch *sketch, const ulm_mark *mark) {
    double reach[3];
    ULM_EACH_AXIS (k)
        reach[k] = fabs(mark->way[k]) + sqrt(fmax(1 - ulm_square(mark->way[k]), 0));
    return ulm_cells_near(&sketch->near_waypoints, mark->at, reach);
}

ulm_cross_section ulm_cross_section_at(const ulm_sketch *sketch, const ulm_mark *mark) {
    double total = 0, offset[3] = {0}, way[3] = {0}, squares = 0, log_speed = 0, across[3];
    const ulm_box cells = cells_of_window(sketch, mark);
    ULM_EACH_FILED (&sketch->near_waypoints, cells, span) {
        const ulm_mark *p = &g_array_index(sketch->waypoints, ulm_mark, *span.item);
        const double along = fabs(ulm_offset_from(mark, p->at, across));
        const double off_2 = ulm_dot(across, across);
        if (along >= 1 || off_2 >= 1 || ulm_dot(p->way, mark->way) < same_way)
            continue;
        /* A track through the middle adds up to 1, wherever its waypoints fall. */
        const double weight = spacing * (1 - along) * ulm_square(1 - off_2);
        total += weight;
        squares += weight * off_2;
        log_speed += weight * p->log_speed;
        ULM_EACH_AXIS (k) {
            offset[k] += weight * across[k];
            way[k] += weight * p->way[k];
        }
    }
    ulm_cross_section section = {*mark};
    section.mean.tracks = (float)total;
    if (total == 0)
        return section;
    ULM_EACH_AXIS (k) {
        section.mean.at[k] += offset[k] / total;
        section.mean.way[k] = way[k] / ulm_length(way);
    }
    section.mean.log_speed = (float)(log_speed / total);
    section.spread_2 = squares / total - ulm_dot(offset, offset) / ulm_square(total);
    section.way_spread_2 = 1 - ulm_dot(way, way) / ulm_square(total);
    return section;
}

static int by_tracks(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_mark *)b)->tracks, ((const ulm_mark *)a)->tracks);
}

/* Each waypoint that no section stands for yet starts one, which settles on its vessel's axis. */
static void find_sections(ulm_sketch *sketch) {
    const ulm_mark *waypoints = ULM_ITEMS(sketch->waypoints, ulm_mark);
    g_autofree bool *taken = g_new0(bool, sketch->waypoints->len + 1);
    for (guint i = 0; i < sketch->waypoints->len; i++) {
        if (taken[i])
            continue;
        ulm_mark mark = waypoints[i];
        for (int step = 0; step < CENTRING_STEPS; step++)
            mark = ulm_cross_section_at(sketch, &mark).mean;
        double fresh = 0, old = 0, across[3];
        const ulm_box cells = cells_of_window(sketch, &mark);
        ULM_EACH_FILED (&sketch->near_waypoints, cells, span) {
            const ulm_mark *p = &waypoints[*span.item];
            if (fabs(ulm_offset_from(&mark, p->at, across)) < 1.5 * spacing &&
                ulm_length(across) < 1 && ulm_dot(p->way, mark.way) > same_way) {
                *(taken[*span.item] ? &old : &fresh) += 1;
                taken[*span.item] = true;
            }
        }
        if (fresh > old / 2) /* else a stray track has led to a section that is there already */
            g_array_append_val(sketch->sections, mark);
    }
    g_array_sort(sketch->sections, by_tracks);
}

static void find_bounds(ulm_sketch *sketch, const ulm_grid *grid, double wavelength_m) {
    sketch->planar = ulm_is_planar(grid);
    ULM_EACH_AXIS (k)
        for (int end = 0; end < 2; end++)
            sketch->span[k][end] = ulm_grid_at(grid, k, end * (grid->size[k] - 1)) / wavelength_m;
    for (int h = 0; h < ULM_HULL_AXES; h++) {
        double *ends = sketch->hull[h];
        ends[0] = INFINITY;
        ends[1] = -INFINITY;
        for (guint i = 0; i < sketch->sections->len; i++) {
            const double at =
                ulm_dot(g_array_index(sketch->sections, ulm_mark, i).at, hull_axes[h]);
            ends[0] = fmin(ends[0], at - clearance);
            ends[1] = fmax(ends[1], at + clearance);
        }
    }
}

bool ulm_sketch_sees(const ulm_sketch *sketch, const double at[3]) {
    ULM_EACH_AXIS (k) {
        const double *span = sketch->span[k];
        const double margin = span[1] - span[0] > 4 * clearance ? clearance : -clearance;
        if (at[k] < span[0] + margin || at[k] > span[1] - margin)
            return false;
    }
    for (int h = 0; h < ULM_HULL_AXES; h++) {
        const double along = ulm_dot(at, hull_axes[h]);
        if (along < sketch->hull[h][0] || along > sketch->hull[h][1])
            return false;
    }
    return true;
}

ulm_status ulm_sketch_result(const ulm_track_source *source, double wavelength_m,
                             ulm_sketch *sketch, ulm_error *err) {
    *sketch = (ulm_sketch){ULM_ARRAY(ulm_mark), ULM_ARRAY(ulm_mark)};
    g_autoptr(GArray) stops = ULM_ARRAY(stop), fresh = ULM_ARRAY(ulm_mark);
    sampler s = {source, wavelength_m, .stops = stops, fresh, sketch->waypoints};
    ULM_TRY(ulm_each_track(source, sample_track, NULL, &s, err));
    ulm_sum(source->comm, &s.count, 1);
    s.share = MOST_WAYPOINTS / fmax(s.count, 1);
    ULM_TRY(ulm_each_track(source, sample_track, gather_sample, &s, err));
    sketch->near_waypoints =
        ulm_file_marks(ULM_ITEMS(sketch->waypoints, ulm_mark), sketch->waypoints->len, 1);
    find_sections(sketch);
    sketch->near_sections =
        ulm_file_marks(ULM_ITEMS(sketch->sections, ulm_mark), sketch->sections->len, 2);
    find_bounds(sketch, &source->map_grid, wavelength_m);
    return ULM_OK;
}

void ulm_sketch_clear(ulm_sketch *sketch) {
    g_clear_pointer(&sketch->waypoints, g_array_unref);
    g_clear_pointer(&sketch->sections, g_array_unref);
    ulm_buckets_clear(&sketch->near_waypoints);
    ulm_buckets_clear(&sketch->near_sections);
}
