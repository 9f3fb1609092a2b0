#include "stitch/refine.h"

/* A bubble keeps its place across a vessel, so so many sections in a row share the error of their
 * centres. Their directions do not suffer from that. */
static const double alike_sections = 8;

/* One track's least errors, as mean squares: of its place, and of its direction. */
static const double track_place_2 = 0.1 * 0.1, track_way_2 = 0.03 * 0.03;

/* What no number of tracks takes away: distortion, and a window that bends cut differently. */
static const double least_place_2 = 0.01 * 0.01, least_way_2 = 0.003 * 0.003;

/* Cauchy's, for a miss in two directions whose squares add up to `expected_2`. */
static double weight_of(const double miss[3], double expected_2) {
    return 2 / (expected_2 + ulm_dot(miss, miss) / 4);
}

/* With the windows of `own`. `sign` is 1 if that is the still result, and else -1. */
static void compare(const ulm_sketch *own, const ulm_affine *own_pose, const ulm_sketch *other,
                    const ulm_affine *other_pose, double sign, ulm_twist_equations *equations) {
    const ulm_affine over = ulm_rigid_between(own_pose, other_pose);
    for (guint i = 0; i < own->sections->len; i++) {
        const ulm_mark *window = &g_array_index(own->sections, ulm_mark, i);
        const ulm_mark there = ulm_mark_moved(&over, window);
        if (!ulm_sketch_sees(other, there.at) || !ulm_sketch_sees(own, window->at))
            continue;
        const ulm_cross_section b = ulm_cross_section_at(other, &there);
        const ulm_cross_section a = ulm_cross_section_at(own, window);
        if (a.mean.tracks < 0.3 || b.mean.tracks < 0.3)
            continue;
        const ulm_mark here = ulm_mark_moved(own_pose, &a.mean);
        const ulm_mark seen = ulm_mark_moved(other_pose, &b.mean);
        double miss[3], way_miss[3];
        ULM_EACH_AXIS (k) {
            miss[k] = sign * (here.at[k] - seen.at[k]);
            way_miss[k] = sign * (here.way[k] - seen.way[k]);
        }
        const double scarcity = 1 / a.mean.tracks + 1 / b.mean.tracks;
        const double place_2 = (fmax(a.spread_2, b.spread_2) + track_place_2) * scarcity;
        const double way_2 = (fmax(a.way_spread_2, b.way_spread_2) + track_way_2) * scarcity;
        /* Halved, as each result's windows see the same tracks. */
        ulm_ask_across(equations, here.at, here.way, miss,
                       weight_of(miss, place_2 + least_place_2) / alike_sections / 2);
        ulm_ask_way(equations, here.way, way_miss, weight_of(way_miss, way_2 + least_way_2) / 2);
    }
}

ulm_twist_equations ulm_fine_equations(const ulm_sketch *still, const ulm_sketch *moving,
                                       const ulm_affine poses[2]) {
    ulm_twist_equations equations = {0};
    compare(still, &poses[0], moving, &poses[1], 1, &equations);
    compare(moving, &poses[1], still, &poses[0], -1, &equations);
    return equations;
}
