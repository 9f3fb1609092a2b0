/* Each leaf takes a flow by the cube of its radius (Murray's law), and each segment carries the sum
 * of its leaves'. Bubbles choose their branches by those flows. */
#include "simulate/tree.h"

#include "simulate/flow.h"
#include "simulate/swc.h"

/* From a node's parent to the node. */
typedef struct {
    double flow, length_m, peak_speed_m_s;
    int child, sibling; /* the first and the next; -1 for none */
} segment;

typedef struct {
    const ulm_scene *scene;
    const ulm_tree_node *nodes;
    segment *segments;
    ulm_random random;
    int64_t bubbles;
    GArray *rows;
} tree;

static const double outermost = 0.8; /* streamline, over the radius */

static void stretch(const ulm_scene *scene, ulm_tree_node *nodes, size_t count) {
    ULM_EACH_AXIS (k) {
        const double *span_m = scene->region_m[k];
        double low_m = INFINITY, high_m = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            low_m = fmin(low_m, nodes[i].at_m[k]);
            high_m = fmax(high_m, nodes[i].at_m[k]);
        }
        for (size_t i = 0; i < count; i++) {
            const double share =
                high_m > low_m ? (nodes[i].at_m[k] - low_m) / (high_m - low_m) : 0.5;
            nodes[i].at_m[k] = span_m[0] + share * (span_m[1] - span_m[0]);
        }
    }
}

static void link_children(const tree *t, int count) {
    for (int i = 0; i < count; i++) {
        const int parent = t->nodes[i].parent;
        t->segments[i].child = -1;
        t->segments[i].sibling = parent < 0 ? -1 : t->segments[parent].child;
        if (parent >= 0)
            t->segments[parent].child = i;
    }
}

/* Traced skeletons zigzag from node to node, and stretching magnifies that. Longer segments stay.
 */
static void smooth(const tree *t, ulm_tree_node *nodes, int count) {
    const double wavelength_m = t->scene->sound_speed_m_s / t->scene->center_frequency_hz;
    for (int pass = 0; pass < 20; pass++)
        for (int i = 0; i < count; i++) {
            const int child = t->segments[i].child;
            if (nodes[i].parent < 0 || child < 0 || t->segments[child].sibling >= 0)
                continue;
            const ulm_tree_node *before = &nodes[nodes[i].parent], *after = &nodes[child];
            if (ulm_distance(before->at_m, after->at_m) > wavelength_m)
                continue;
            nodes[i].radius_m = (before->radius_m + after->radius_m) / 2;
            ULM_EACH_AXIS (k)
                nodes[i].at_m[k] = (before->at_m[k] + after->at_m[k]) / 2;
        }
}

static void share_flow(const tree *t, int count) {
    for (int i = count - 1; i >= 0; i--) {
        const ulm_tree_node *node = &t->nodes[i];
        segment *s = &t->segments[i];
        if (node->parent < 0)
            continue;
        segment *parent = &t->segments[node->parent];
        s->flow = s->child < 0 ? pow(node->radius_m, 3) : s->flow;
        s->length_m = ulm_distance(node->at_m, t->nodes[node->parent].at_m);
        parent->flow += s->flow;
    }
}

/* Sets the speeds, so that their geometric mean over the volume is that of the scene's range.
 * Returns the volume over pi. */
static double set_speeds(const tree *t, ulm_tree_node *nodes, int count) {
    double volume = 0, logarithms = 0;
    for (int i = 0; i < count; i++) {
        const segment *s = &t->segments[i];
        const double area = ulm_square(t->nodes[i].radius_m);
        volume += area * s->length_m;
        logarithms += s->length_m > 0 ? area * s->length_m * log(s->flow / area) : 0;
    }
    const double *range_m_s = t->scene->peak_speed_m_s;
    const double scale = sqrt(range_m_s[0] * range_m_s[1]) / exp(logarithms / volume);
    volume = 0;
    for (int i = 0; i < count && isfinite(scale); i++) {
        segment *s = &t->segments[i];
        s->flow *= scale;
        /* A traced trunk is often too thin for all its leaves. */
        nodes[i].radius_m = fmax(nodes[i].radius_m, sqrt(s->flow / range_m_s[1]));
        s->peak_speed_m_s = s->flow / ulm_square(nodes[i].radius_m);
        volume += ulm_square(nodes[i].radius_m) * s->length_m;
    }
    return volume;
}

static int choose_branch(tree *t, int node) {
    double left = ulm_uniform(&t->random, 0, t->segments[node].flow);
    int child = t->segments[node].child;
    while (child >= 0 && t->segments[child].sibling >= 0 && (left -= t->segments[child].flow) > 0)
        child = t->segments[child].sibling;
    return child;
}

/* It is `along_m` into a segment in frame `born`, on the streamline at r. */
static void add_bubble(tree *t, int at, double along_m, double born, double r) {
    const ulm_scene *scene = t->scene;
    const double strength = ulm_draw_strength(scene, &t->random);
    double aside[3], last_s = born / scene->frame_rate_hz;
    ULM_EACH_AXIS (k)
        aside[k] = scene->region_m[k][1] > scene->region_m[k][0] ? ulm_normal(&t->random) : 0;
    for (ulm_truth_row row = {t->bubbles++, (int64_t)ceil(born)}; row.frame < scene->frames;
         row.frame++) {
        const double time_s = (double)row.frame / scene->frame_rate_hz;
        const double pace =
            (1 - r * r) * (1 + scene->pulsatility * creal(ulm_turn(ULM_HEART_RATE_HZ * time_s)));
        double left_s = (time_s - last_s) * pace;
        last_s = time_s;
        for (; at >= 0; at = choose_branch(t, at)) {
            const segment *s = &t->segments[at];
            if (along_m + left_s * s->peak_speed_m_s < s->length_m)
                break;
            left_s -= (s->length_m - along_m) / s->peak_speed_m_s;
            along_m = 0;
        }
        if (at < 0)
            return;
        const segment *s = &t->segments[at];
        const ulm_tree_node *to = &t->nodes[at], *from = &t->nodes[to->parent];
        along_m += left_s * s->peak_speed_m_s;
        const double share = along_m / s->length_m;
        ULM_EACH_AXIS (k) {
            const double unit = r * aside[k] / ulm_length(aside);
            const double start_m = from->at_m[k] + unit * from->radius_m;
            const double step_m = to->at_m[k] + unit * to->radius_m - start_m;
            row.position_m[k] = start_m + share * step_m;
            row.velocity_m_s[k] = pace * s->peak_speed_m_s * step_m / s->length_m;
        }
        row.strength = strength * exp(scene->flicker * ulm_normal(&t->random));
        g_array_append_val(t->rows, row);
    }
}

static double streamline(tree *t) {
    return outermost * sqrt(ulm_uniform(&t->random, 0, 1));
}

/* The concentration is even from the first frame on. */
static void fill(tree *t, int count, double per_volume) {
    double due = ulm_exponential(&t->random);
    for (int i = 0; i < count; i++) {
        const segment *s = &t->segments[i];
        for (due -= per_volume * s->length_m * ulm_square(t->nodes[i].radius_m); due < 0;) {
            const double along_m = ulm_uniform(&t->random, 0, s->length_m);
            add_bubble(t, i, along_m, 0, streamline(t));
            due += ulm_exponential(&t->random);
        }
        const double between = t->scene->frame_rate_hz / (per_volume * s->flow);
        for (double born = 0; t->nodes[i].parent < 0 && s->child >= 0 &&
                              (born += between * ulm_exponential(&t->random)) < t->scene->frames;) {
            const double r = streamline(t);
            if (ulm_uniform(&t->random, 0, 1) < 1 - r * r) /* the middle brings more */
                add_bubble(t, choose_branch(t, i), 0, born, r);
        }
    }
}

ulm_status ulm_simulate_tree(const ulm_scene *scene, GArray *rows, ulm_error *err) {
    g_autoptr(GArray) nodes = ULM_ARRAY(ulm_tree_node);
    ULM_TRY(ulm_swc_read(scene->tree_path[0], nodes, err));
    stretch(scene, ULM_ITEMS(nodes, ulm_tree_node), nodes->len);
    g_autofree segment *segments = g_new0(segment, nodes->len + 1);
    tree t = {scene, ULM_ITEMS(nodes, ulm_tree_node), segments,
              ulm_random_stream((uint64_t)scene->seed, ULM_FLOW_STREAM), .rows = rows};
    link_children(&t, (int)nodes->len);
    smooth(&t, ULM_ITEMS(nodes, ulm_tree_node), (int)nodes->len);
    share_flow(&t, (int)nodes->len);
    const double volume = set_speeds(&t, ULM_ITEMS(nodes, ulm_tree_node), (int)nodes->len);
    if (!(volume > 0))
        return ulm_refuse(err, "%s: holds no vessel of any length", scene->tree_path[0]);
    fill(&t, (int)nodes->len, scene->bubbles / volume);
    g_array_sort(rows, ulm_truth_order);
    return ULM_OK;
}
