/* A constant-velocity Kalman filter per track and axis, in wavelengths and frames. */
#include "track/link.h"

#include "base/geometry.h"
#include "track/assign.h"

static const double gate = 16; /* chi-squared, with three degrees of freedom */

typedef struct {
    double position, velocity;
    double pp, pv, vv; /* their covariance */
} axis_state;

typedef struct {
    axis_state axes[3];
    double snr_db;
    int last, hits;
} track;

typedef struct {
    const ulm_point *points;
    const ulm_track_options *options;
    double max_step; /* wavelengths a frame */
    GArray *tracks, *edges;
    int *previous;
    GHashTable *flows; /* by cell of a wavelength: the velocity of the last settled track there */
} linker;

static double measured(const linker *l, const ulm_point *point, int axis) {
    return point->position_m[axis] / l->options->wavelength_m;
}

/* Neighbours and side lobes disturb a position somewhat more than the noise does. */
static double variance(const linker *l, const ulm_point *point, int axis) {
    return 3 * ulm_square(point->error_m[axis] / l->options->wavelength_m) + 1e-6;
}

static void *cell_of(const linker *l, const ulm_point *point) {
    guint key = 0;
    ULM_EACH_AXIS (k)
        key = key << 10 | ((guint)lround(measured(l, point, k)) & 1023);
    return GUINT_TO_POINTER(key); // NOLINT(performance-no-int-to-ptr): GLib's way
}

/* A first step is likelier along the vessel, either way: a vein may run beside an artery. Gives
 * the odds of the step, over those if nothing were known of the flow. */
static double flow_odds(const linker *l, const ulm_point *from, const ulm_point *to) {
    const double *flow = g_hash_table_lookup(l->flows, cell_of(l, from));
    if (!flow)
        return 1;
    const double frames = (double)(to->frame - from->frame), vague = ulm_square(l->max_step / 3);
    const double spread = 0.1 * ulm_dot(flow, flow) + 2 * variance(l, to, ULM_X);
    double odds = 0.5;
    for (int sign = -1; sign <= 1; sign += 2) {
        double exponent = 0;
        ULM_EACH_AXIS (k) {
            const double step = (measured(l, to, k) - measured(l, from, k)) / frames;
            exponent += ulm_square(step - sign * flow[k]) / spread - step * step / (vague + spread);
        }
        odds += 0.25 * pow(1 + vague / spread, 1.5) * exp(-0.5 * exponent);
    }
    return odds;
}

static void start_track(linker *l, int index) {
    track t = {.snr_db = l->points[index].snr_db, .last = index, .hits = 1};
    ULM_EACH_AXIS (k)
        t.axes[k] = (axis_state){.position = measured(l, &l->points[index], k),
                                 .pp = variance(l, &l->points[index], k),
                                 .vv = ulm_square(l->max_step / 3)};
    g_array_append_val(l->tracks, t);
}

static void predict(track *t) {
    const double speed =
        ulm_length((double[]){t->axes[0].velocity, t->axes[1].velocity, t->axes[2].velocity});
    /* Vessels bend over a few wavelengths, and the flow pulses. */
    const double kick = ulm_square(speed * speed / 6 + 0.03 * speed + 0.002);
    ULM_EACH_AXIS (k) {
        axis_state *a = &t->axes[k];
        a->position += a->velocity;
        a->pp += 2 * a->pv + a->vv + kick / 4;
        a->pv += a->vv + kick / 2;
        a->vv += kick;
    }
}

static void correct(const linker *l, track *t, int index) {
    ULM_EACH_AXIS (k) {
        axis_state *a = &t->axes[k];
        const double spread = a->pp + variance(l, &l->points[index], k);
        const double surprise = measured(l, &l->points[index], k) - a->position;
        a->position += a->pp / spread * surprise;
        a->velocity += a->pv / spread * surprise;
        a->vv -= a->pv * a->pv / spread;
        a->pv -= a->pp * a->pv / spread;
        a->pp -= a->pp * a->pp / spread;
    }
    l->previous[index] = t->last;
    t->last = index;
    t->hits++;
    t->snr_db += (l->points[index].snr_db - t->snr_db) / MIN(t->hits, 4);
    if (t->hits > 5) {
        const double flow[3] = {t->axes[0].velocity, t->axes[1].velocity, t->axes[2].velocity};
        g_hash_table_insert(l->flows, cell_of(l, &l->points[index]), g_memdup2(flow, sizeof flow));
    }
}

/* The cost is twice the negative log-likelihood, so a settled track outbids a vague new one. */
static void add_edges(linker *l, int row, int first, int count) {
    const track *t = &g_array_index(l->tracks, track, (guint)row);
    const ulm_point *last = &l->points[t->last], *now = l->points + first;
    const double reach_m =
        (double)(now->frame - last->frame) * l->max_step * l->options->wavelength_m;
    int near = 0, end = 0;
    ulm_points_between(now, count, last->position_m[ULM_Z] - reach_m,
                       last->position_m[ULM_Z] + reach_m, &near, &end);
    for (; near < end; near++) {
        if (fabs(now[near].position_m[ULM_X] - last->position_m[ULM_X]) > reach_m ||
            ulm_distance(now[near].position_m, last->position_m) > reach_m)
            continue;
        double chi_squared = 0, volume = 1;
        ULM_EACH_AXIS (k) {
            const double spread = t->axes[k].pp + variance(l, &now[near], k);
            chi_squared += ulm_square(measured(l, &now[near], k) - t->axes[k].position) / spread;
            volume *= spread;
        }
        const bool settled = last->path && last->path == now[near].path; /* by the echoes */
        if (!settled && chi_squared >= gate)
            continue;
        /* Bubbles differ by far more than one of them flickers. */
        const double cost = chi_squared + log(volume) +
                            3 * log1p(ulm_square((now[near].snr_db - t->snr_db) / 3)) -
                            (t->hits == 1 ? 2 * log(flow_odds(l, last, &now[near])) : 0);
        g_array_append_vals(l->edges, &(ulm_edge){row, near, settled ? -1000 : cost}, 1);
    }
}

/* Brings the tracks from frame `from` to `to`, and drops those that have been unseen too long. A
 * short track gets less patience, as its gate grows quickly. */
static void advance(linker *l, int64_t from, int64_t to) {
    guint kept = 0;
    for (guint i = 0; i < l->tracks->len; i++) {
        track t = g_array_index(l->tracks, track, i);
        if (to - l->points[t.last].frame - 1 > MIN(l->options->max_gap, t.hits))
            continue;
        for (int64_t frame = from; frame < to; frame++)
            predict(&t);
        g_array_index(l->tracks, track, kept++) = t;
    }
    g_array_set_size(l->tracks, kept);
}

static void link_frame(linker *l, int first, int count) {
    const int n_tracks = (int)l->tracks->len;
    g_autofree int *chosen = g_new(int, (size_t)n_tracks + 1);
    g_array_set_size(l->edges, 0);
    for (int row = 0; row < n_tracks; row++)
        add_edges(l, row, first, count);
    /* A miss costs about what a new track pays for a point at the edge of its reach. */
    const double miss_cost = 10 + 3 * log(ulm_square(l->max_step / 3) + 0.01);
    ulm_assign(l->edges, n_tracks, count, miss_cost, chosen);
    for (int i = first; i < first + count; i++)
        l->previous[i] = -1;
    for (int row = 0; row < n_tracks; row++)
        if (chosen[row] >= 0)
            correct(l, &g_array_index(l->tracks, track, (guint)row), first + chosen[row]);
    for (int i = first; i < first + count; i++)
        if (l->previous[i] < 0)
            start_track(l, i);
}

// NOLINTNEXTLINE(readability-non-const-parameter): written through the linker
void ulm_link(const ulm_point *points, int count, const ulm_track_options *options, int *previous) {
    g_autoptr(GArray) tracks = ULM_ARRAY(track), edges = ULM_ARRAY(ulm_edge);
    const double max_step = options->max_speed_m_s / options->frame_rate_hz / options->wavelength_m;
    g_autoptr(GHashTable) flows = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    linker l = {points, options, max_step, tracks, edges, previous, flows};
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && points[end].frame == points[first].frame)
            end++;
        if (first > 0)
            advance(&l, points[first - 1].frame, points[first].frame);
        link_frame(&l, first, end - first);
    }
}
