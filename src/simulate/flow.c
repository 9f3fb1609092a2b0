#include "simulate/flow.h"

#include "base/random.h"

enum { STATIONS = 512 };

/* A cubic Bezier curve from one face of the region to the opposite one. */
typedef struct {
    double knots_m[4][3];
    int across;                 /* an axis that the curve never runs along */
    bool flat;                  /* it lies in the plane of a linear probe */
    double arc_m[STATIONS + 1]; /* the length up to evenly spaced parameters */
    double radius_m, peak_speed_m_s;
} vessel;

static void cross(const double a[3], const double b[3], double out[3]) {
    ULM_EACH_AXIS (k)
        out[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
    const double length = ulm_length(out);
    ULM_EACH_AXIS (k)
        out[k] /= length;
}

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
    cross(tangent, (double[]){v->across == 0, v->across == 1, v->across == 2}, side);
    cross(tangent, side, up);
    ULM_EACH_AXIS (k)
        point_m[k] += offset_m[0] * side[k] + (v->flat ? 0 : offset_m[1] * up[k]);
}

static void point_along(const vessel *v, double arc_m, const double offset_m[2],
                        double point_m[3]) {
    int low = 0;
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
    v.peak_speed_m_s = speeds_m_s[0] + size * (speeds_m_s[1] - speeds_m_s[0]);
    for (int i = 0; i < STATIONS; i++) {
        double from_m[3], to_m[3];
        point_at(&v, (double)i / STATIONS, (double[2]){0}, from_m);
        point_at(&v, (i + 1.0) / STATIONS, (double[2]){0}, to_m);
        v.arc_m[i + 1] = v.arc_m[i] + ulm_distance(from_m, to_m);
    }
    return v;
}

static void add_bubble(const ulm_scene *scene, const vessel *v, double start_m, int64_t bubble,
                       ulm_random *random, GArray *rows) {
    const double r = 0.8 * sqrt(ulm_uniform(random, 0, 1)), nudge_m = 1e-7;
    const double complex offset = v->radius_m * r * ulm_turn(ulm_uniform(random, 0, 1));
    const double offset_m[2] = {creal(offset), cimag(offset)};
    const double speed_m_s = v->peak_speed_m_s * (1 - r * r),
                 step_m = speed_m_s / scene->frame_rate_hz;
    ulm_truth_row row = {bubble, .strength = exp(scene->strength_sigma * ulm_normal(random))};
    row.frame = start_m < 0 ? (int64_t)ceil(-start_m / step_m) : 0;
    for (; row.frame < scene->frames; row.frame++) {
        const double arc_m = start_m + (double)row.frame * step_m;
        if (arc_m > v->arc_m[STATIONS])
            break;
        double ahead_m[3];
        point_along(v, arc_m, offset_m, row.position_m);
        point_along(v, arc_m + nudge_m, offset_m, ahead_m);
        ULM_EACH_AXIS (k)
            row.velocity_m_s[k] = speed_m_s * (ahead_m[k] - row.position_m[k]) / nudge_m;
        g_array_append_val(rows, row);
    }
}

static int by_frame(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_truth_row *)a)->frame, ((const ulm_truth_row *)b)->frame);
}

GArray *ulm_simulate_flow(const ulm_scene *scene) {
    GArray *rows = ULM_ARRAY(ulm_truth_row);
    ulm_random random = ulm_random_stream((uint64_t)scene->seed, ULM_FLOW_STREAM);
    int64_t bubbles = 0;
    for (int i = 0; i < scene->vessels && scene->bubbles > 0; i++) {
        const vessel v = random_vessel(scene, i, &random);
        const double upstream_m = v.peak_speed_m_s * (scene->frames - 1) / scene->frame_rate_hz;
        const double spacing_m = v.arc_m[STATIONS] * scene->vessels / scene->bubbles;
        /* Exponential gaps make a Poisson process. */
        for (double start_m = v.arc_m[STATIONS];
             (start_m += spacing_m * log(ulm_uniform(&random, 0, 1))) > -upstream_m;)
            add_bubble(scene, &v, start_m, bubbles++, &random, rows);
    }
    g_array_sort(rows, by_frame);
    return rows;
}
