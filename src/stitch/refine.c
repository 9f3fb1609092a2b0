#include "stitch/refine.h"

#include "base/numeric.h"

/* A bubble keeps its place across a vessel, so so many sections in a row share the error of their
 * centres. Their directions do not suffer from that. */
static const double alike_sections = 4;

enum { PLACE, WAY, KINDS };

/* As mean squares: one track's least error; and what no number of tracks takes away, such as that
 * of a window which a bend cuts. */
static const double track_2[KINDS] = {0.1 * 0.1, 0.03 * 0.03};
static const double least_2[KINDS] = {0.01 * 0.01, 0.003 * 0.003};

/* What the moving result must do in one window, in the common coordinates. */
typedef struct {
    ulm_mark mark;
    double miss[KINDS][3], expected_2[KINDS];
} comparison;

static double surprise(const comparison *c, int kind) {
    return ulm_dot(c->miss[kind], c->miss[kind]) / c->expected_2[kind];
}

/* With the windows of `own`. `sign` is 1 if that is the still result, and else -1. */
static void compare(const ulm_sketch *own, const ulm_affine *own_pose, const ulm_sketch *other,
                    const ulm_affine *other_pose, double sign, GArray *comparisons) {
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
        const ulm_mark seen = ulm_mark_moved(other_pose, &b.mean);
        const double scarcity = 1 / a.mean.tracks + 1 / b.mean.tracks;
        const double spread_2[KINDS] = {fmax(a.spread_2, b.spread_2),
                                        fmax(a.way_spread_2, b.way_spread_2)};
        comparison c = {ulm_mark_moved(own_pose, &a.mean)};
        ULM_EACH_AXIS (k) {
            c.miss[PLACE][k] = sign * (c.mark.at[k] - seen.at[k]);
            c.miss[WAY][k] = sign * (c.mark.way[k] - seen.way[k]);
        }
        for (int kind = 0; kind < KINDS; kind++)
            c.expected_2[kind] = (spread_2[kind] + track_2[kind]) * scarcity + least_2[kind];
        g_array_append_val(comparisons, c);
    }
}

static double usual_surprise(const GArray *comparisons, int kind) {
    g_autofree double *all = g_new(double, comparisons->len + 1);
    for (guint i = 0; i < comparisons->len; i++)
        all[i] = surprise(&g_array_index(comparisons, comparison, i), kind);
    return fmax(ulm_quantile(all, comparisons->len, 0.5), 0.02);
}

ulm_twist_equations ulm_fine_equations(const ulm_sketch *still, const ulm_sketch *moving,
                                       const ulm_affine poses[2]) {
    g_autoptr(GArray) comparisons = ULM_ARRAY(comparison);
    compare(still, &poses[0], moving, &poses[1], 1, comparisons);
    compare(moving, &poses[1], still, &poses[0], -1, comparisons);
    const double usual[KINDS] = {usual_surprise(comparisons, PLACE),
                                 usual_surprise(comparisons, WAY)};
    ulm_twist_equations equations = {0};
    for (guint i = 0; i < comparisons->len; i++) {
        const comparison *c = &g_array_index(comparisons, comparison, i);
        /* Geman and McClure's weight. Near a volume's faces and where echoes merge, all of a
         * vessel's tracks can be wrong alike. */
        const double excess = surprise(c, PLACE) / usual[PLACE] + surprise(c, WAY) / usual[WAY];
        const double trust = 1 / ulm_square(1 + excess / 12);
        /* A miss has two directions, but each result's windows see the same tracks. */
        ulm_ask_across(&equations, c->mark.at, c->mark.way, c->miss[PLACE],
                       trust / c->expected_2[PLACE] / alike_sections);
        ulm_ask_way(&equations, c->mark.way, c->miss[WAY], trust / c->expected_2[WAY]);
    }
    return equations;
}
