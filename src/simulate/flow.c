#include "simulate/flow.h"

enum { STATIONS = 512 };

/* A cubic Bezier curve from one face of the region to the opposite one. */
typedef struct {
    double knots_m[4][3];
    int across;                 /* an axis that the curve never runs along */
    bool flat;                  /* it lies in the plane of a linear probe */
    double arc_m[STATIONS + 1]; /* the length up to evenly spaced parameters */
    double radius_m, peak_speed_m_s;
    double aside_m; /* from that curve */
    bool backwards;
} vessel;

/* A point of the streamline that keeps `offset_m` from the centre line. */
static void point_at(const vessel *v, double s, const double offset_m[2], double point_m[3]) {
    const double r = 1 - s;
    double tangent[3], side[3], up[3];
    ULM_EACH_AXIS (k) {
        const double a = v->knots_m[0][k], b = v->knots_m[1][k], c = v->knots_m[2][k],
                     d = v->knots_m[3][k];
        point_m[k] = r * r * (r * a + 3 * s * b) + s * s * (3 * r * c + s * d);
        tangent[k] = r * r * (b - a) + 2 * r * s * (c - b) + s * s * (d - c);
    }
    ulm_cross(tangent, (double[]){v->across == 0, v->across == 1, v->across == 2}, side);
    ulm_normalize(side);
    ulm_cross(tangent, side, up);
    ulm_normalize(up);
    ULM_EACH_AXIS (k)
        point_m[k] += (v->aside_m + offset_m[0]) * side[k] + (v->flat ? 0 : offset_m[1] * up[k]);
}

static void point_along(const vessel *v, double arc_m, const double offset_m[2],
                        double point_m[3]) {
    int low = 0;
    arc_m = v->backwards ? v->arc_m[STATIONS] - arc_m : arc_m;
    for (int step = STATIONS / 2; step > 0; step /= 2)
        low += v->arc_m[low + step] <= arc_m ? step : 0;
    const double rest = (arc_m - v->arc_m[low]) / (v->arc_m[low + 1] - v->arc_m[low]);
    point_at(v, (low + rest) / STATIONS, offset_m, point_m);
}

static vessel random_vessel(const ulm_scene *scene, int index, ulm_random *random) {
    const double(*region_m)[2] = scene->region_m;
    int axis = index % 3;
    while (region_m[axis][0] == region_m[axis][1])
        axis = (axis + 1) % 3;
    vessel v = {.flat = region_m[ULM_Y][0] == region_m[ULM_Y][1]};
    v.across = v.flat ? ULM_Y : (axis + 1) % 3;
    const bool backwards = ulm_random_bits(random) & 1;
    for (int i = 0; i < 4; i++)
        ULM_EACH_AXIS (k) {
            const double share =
                k == axis ? (backwards ? 3 - i : i) / 3.0 : ulm_uniform(random, 0, 1);
            v.knots_m[i][k] = region_m[k][0] + share * (region_m[k][1] - region_m[k][0]);
        }
    const double size = ulm_uniform(random, 0, 1), *speeds_m_s = scene->peak_speed_m_s;
    v.radius_m = 1e-5 + 5e-5 * size;
    v.peak_speed_m_s = scene->log_speeds ? speeds_m_s[0] * pow(speeds_m_s[1] / speeds_m_s[0], size)
                                         : speeds_m_s[0] + size * (speeds_m_s[1] - speeds_m_s[0]);
    for (int i = 0; i < STATIONS; i++) {
        double from_m[3], to_m[3];
        point_at(&v, (double)i / STATIONS, (double[2]){0}, from_m);
        point_at(&v, (i + 1.0) / STATIONS, (double[2]){0}, to_m);
        v.arc_m[i + 1] = v.arc_m[i] + ulm_distance(from_m, to_m);
    }
    return v;
}

typedef struct {
    const ulm_scene *scene;
    ulm_random random;
    int64_t bubbles;
    GArray *rows;
} flow;

double ulm_draw_strength(const ulm_scene *scene, ulm_random *random) {
    const double strength = exp(scene->strength_sigma * ulm_normal(random));
    ulm_random own = ulm_random_stream(random->state, 0);
    return strength * pow(10, scene->strength_range_db * ulm_uniform(&own, -0.5, 0.5) / 20);
}

/* It is at `start_m` in frame `born`, and sounds until frame `gone`. */
static void add_bubble(flow *f, const vessel *v, double start_m, double born, double gone) {
    const ulm_scene *scene = f->scene;
    const double r = 0.8 * sqrt(ulm_uniform(&f->random, 0, 1)), nudge_m = 1e-7;
    const double complex offset = v->radius_m * r * ulm_turn(ulm_uniform(&f->random, 0, 1));
    const double offset_m[2] = {creal(offset), cimag(offset)};
    const double speed_m_s = v->peak_speed_m_s * (1 - r * r);
    const double swing_m = scene->pulsatility * speed_m_s / (2 * M_PI * ULM_HEART_RATE_HZ);
    const double strength = ulm_draw_strength(scene, &f->random);
    ulm_random own = ulm_random_stream(f->random.state, 1);
    const double step_m = speed_m_s / scene->frame_rate_hz, last = fmin(gone, scene->frames);
    const double arrival = born + (start_m + swing_m < 0 ? -(start_m + swing_m) / step_m : 0);
    ulm_truth_row row = {f->bubbles++, (int64_t)ceil(CLAMP(arrival, 0, scene->frames))};
    for (; (double)row.frame < last; row.frame++) {
        const double complex beat =
            ulm_turn(ULM_HEART_RATE_HZ * (double)row.frame / scene->frame_rate_hz);
        const double arc_m = start_m + ((double)row.frame - born) * step_m + swing_m * cimag(beat);
        if (arc_m > v->arc_m[STATIONS])
            break;
        if (arc_m < 0)
            continue;
        double ahead_m[3];
        point_along(v, arc_m, offset_m, row.position_m);
        point_along(v, arc_m + nudge_m, offset_m, ahead_m);
        ULM_EACH_AXIS (k)
            row.velocity_m_s[k] = speed_m_s * (1 + scene->pulsatility * creal(beat)) *
                                  (ahead_m[k] - row.position_m[k]) / nudge_m;
        row.strength = strength * exp(scene->flicker * ulm_normal(&own));
        g_array_append_val(f->rows, row);
    }
}

/* Exponential gaps make a Poisson process: in space, or for mortal bubbles in time. */
static void fill_vessel(flow *f, const vessel *v) {
    const ulm_scene *scene = f->scene;
    const double length_m = v->arc_m[STATIONS], life = scene->mean_life;
    const double frames = life > 0 ? 5 * life : scene->frames - 1;
    const double upstream_m = v->peak_speed_m_s * frames / scene->frame_rate_hz;
    const double spacing_m = length_m * scene->vessels / scene->bubbles;
    for (double start_m = length_m;
         life == 0 && (start_m -= spacing_m * ulm_exponential(&f->random)) > -upstream_m;)
        add_bubble(f, v, start_m, 0, INFINITY);
    const double between = life * spacing_m / (length_m + upstream_m);
    for (double born = -frames;
         life > 0 && (born += between * ulm_exponential(&f->random)) < scene->frames;) {
        const double start_m = ulm_uniform(&f->random, -upstream_m, length_m);
        add_bubble(f, v, start_m, born, born + life * ulm_exponential(&f->random));
    }
}

int ulm_truth_order(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_truth_row *)a)->frame, ((const ulm_truth_row *)b)->frame);
}

GArray *ulm_simulate_flow(const ulm_scene *scene) {
    flow f = {scene, ulm_random_stream((uint64_t)scene->seed, ULM_FLOW_STREAM), 0,
              ULM_ARRAY(ulm_truth_row)};
    vessel v = {0};
    for (int i = 0; i < scene->vessels && scene->bubbles > 0; i++) {
        if (i % 2 && scene->opposed_gap_m > 0) {
            v.aside_m = scene->opposed_gap_m;
            v.backwards = true;
        } else {
            v = random_vessel(scene, i, &f.random);
        }
        fill_vessel(&f, &v);
    }
    g_array_sort(f.rows, ulm_truth_order);
    return f.rows;
}

GArray *ulm_simulate_outside_flow(const ulm_scene *scene) {
    const double gap_m = 5e-4, *span_m = scene->region_m[ULM_X];
    ulm_scene beside = *scene;
    beside.region_m[ULM_X][0] = span_m[1] + gap_m;
    beside.region_m[ULM_X][1] = 2 * span_m[1] - span_m[0] + gap_m;
    beside.bubbles = scene->outside_bubbles;
    beside.seed = ~scene->seed;
    return ulm_simulate_flow(&beside);
}
