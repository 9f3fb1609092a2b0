#include "vessels/trace.h"

#include "base/buckets.h"
#include "base/numeric.h"
#include "base/points.h"
#include "base/random.h"
#include "vessels/lumens.h"

enum { LONGEST_COAST = 3 }; /* steps without a track */
static const double least_reach = 1, most_reach = 2.5;

/* What is known of the step from a waypoint to the next. */
typedef struct {
    int32_t node;     /* that has claimed it, or ULM_NO_NODE */
    uint32_t section; /* the last that it was a member of */
} claim;

typedef struct {
    uint32_t step;
    int behind; /* steps back to where its track was a member last; INT_MAX if it was not */
    int lumen;
    double share, offset[2], tangent[3];
} piercing;

typedef struct {
    const ulm_waypoint *points;
    size_t count;
    bool planar;
    ulm_buckets steps;
    claim *claims;
    uint32_t section;
    GArray *nodes, *piercings, *lots;
    GArray *ranks; /* of each node along its line: only neighbours are within a few of each other */
} tracer;

typedef struct {
    double centre[3], tangent[3], spread;
    int way; /* 1 downstream, -1 upstream */
} heading;

static bool has_step(const tracer *t, size_t i) {
    return i < t->count && i + 1 < t->count && t->points[i + 1].track == t->points[i].track &&
           t->points[i + 1].index == t->points[i].index + 1;
}

static double step_middle(const void *context, size_t i, double centre[3]) {
    const tracer *t = context;
    const size_t next = has_step(t, i) ? i + 1 : i;
    ULM_EACH_AXIS (k)
        centre[k] = (t->points[i].at[k] + t->points[next].at[k]) / 2.0;
    return 0;
}

static void place_on(const tracer *t, size_t i, double share, double at[3], double tangent[3]) {
    const float *from = t->points[i].at, *to = t->points[i + 1].at;
    const float *before = has_step(t, i - 1) ? t->points[i - 1].at : NULL;
    const float *after = has_step(t, i + 1) ? t->points[i + 2].at : NULL;
    ULM_EACH_AXIS (k) {
        const double chord = to[k] - from[k];
        at[k] = from[k] + share * chord;
        tangent[k] = chord + (1 - share) * (before ? from[k] - before[k] : chord) +
                     share * (after ? after[k] - to[k] : chord);
    }
    ulm_normalize(tangent);
}

static int steps_since_member(const tracer *t, size_t i, int way) {
    for (int back = 0; back <= 3; back++, i -= (size_t)way) {
        if (!has_step(t, i))
            break;
        if (t->claims[i].section == t->section)
            return back;
    }
    return INT_MAX;
}

static double height_over(const heading *h, const float at[3]) {
    return (at[0] - h->centre[0]) * h->tangent[0] + (at[1] - h->centre[1]) * h->tangent[1] +
           (at[2] - h->centre[2]) * h->tangent[2];
}

/* The tracks that cross the plane nearby and within 30 degrees; 60 for those that came with us. */
static void find_piercings(tracer *t, const heading *h) {
    const double reach = CLAMP(3 * h->spread, least_reach, most_reach);
    double side[3], up[3], extent[3];
    ulm_side_of(h->tangent, side);
    ulm_cross(h->tangent, side, up);
    ULM_EACH_AXIS (k)
        extent[k] = reach * sqrt(fmax(1 - ulm_square(h->tangent[k]), 0)) + ULM_VESSEL_STEP / 2;
    const ulm_box box = ulm_cells_near(&t->steps, h->centre, extent);
    g_array_set_size(t->piercings, 0);
    ULM_EACH_FILED (&t->steps, box, filed) {
        const uint32_t i = *filed.item;
        const double below = height_over(h, t->points[i].at);
        if (below > 0 || below < -1.01 * ULM_VESSEL_STEP || !has_step(t, i))
            continue;
        const double above = height_over(h, t->points[i + 1].at);
        if (above <= 0 || above - below < 0.3 * ULM_VESSEL_STEP)
            continue;
        piercing p = {i, steps_since_member(t, i, h->way), -1, below / (below - above)};
        double at[3];
        place_on(t, i, p.share, at, p.tangent);
        ULM_EACH_AXIS (k) {
            p.offset[0] += (at[k] - h->centre[k]) * side[k];
            p.offset[1] += (at[k] - h->centre[k]) * up[k];
        }
        if (ulm_square(p.offset[0]) + ulm_square(p.offset[1]) < reach * reach &&
            ulm_dot(p.tangent, h->tangent) > (p.behind < INT_MAX ? 0.5 : 0.87))
            g_array_append_val(t->piercings, p);
    }
}

/* Gives each piercing its lumen, from a sample that is the same from one section to the next. */
static void sort_into_lumens(const tracer *t) {
    piercing *all = ULM_ITEMS(t->piercings, piercing);
    const guint count = t->piercings->len;
    double *lots = ULM_ITEMS(g_array_set_size(t->lots, 2 * count), double);
    for (guint i = 0; i < count; i++)
        lots[i] = lots[count + i] = ulm_uniform(&(ulm_random){t->points[all[i].step].track}, 0, 1);
    const double last_lot =
        ulm_quantile(lots + count, count, fmin((double)ULM_MOST_PIERCINGS / count, 1));
    double sample[ULM_MOST_PIERCINGS][2];
    int sampled = 0;
    for (guint i = 0; i < count && sampled < ULM_MOST_PIERCINGS; i++)
        if (lots[i] <= last_lot) {
            sample[sampled][0] = all[i].offset[0];
            sample[sampled++][1] = all[i].offset[1];
        }
    ulm_lumens lumens;
    ulm_find_lumens((const double(*)[2])sample, sampled, t->planar, &lumens);
    for (guint i = 0; i < count; i++)
        all[i].lumen = ulm_lumen_at(&lumens, all[i].offset);
}

/* That of most of the tracks that came with us; without any, the one straight ahead. INT_MAX if
 * none. */
static int our_lumen(const tracer *t, const heading *h) {
    const piercing *all = ULM_ITEMS(t->piercings, piercing);
    int votes[ULM_MOST_PIERCINGS + 1] = {0}, most = 0, lumen = INT_MAX;
    double nearest = ulm_square(0.2 + 1.5 * h->spread);
    for (const piercing *p = all; p < all + t->piercings->len; p++) {
        const double distance = ulm_square(p->offset[0]) + ulm_square(p->offset[1]);
        if (p->behind < INT_MAX && ++votes[p->lumen + 1] > most) {
            most++;
            lumen = p->lumen;
        } else if (most == 0 && distance < nearest) {
            nearest = distance;
            lumen = p->lumen;
        }
    }
    return lumen;
}

/* Leaves only our vessel's piercings. The sample may miss a thin vessel beside a busy one, and then
 * the rest are sorted again. */
static void keep_our_lumen(tracer *t, const heading *h) {
    piercing *all = ULM_ITEMS(t->piercings, piercing);
    for (int round = 0, lumen = -1; round < 3 && lumen < 0 && t->piercings->len > 0; round++) {
        sort_into_lumens(t);
        lumen = our_lumen(t, h);
        guint kept = 0;
        for (guint i = 0; i < t->piercings->len; i++)
            if (all[i].lumen == lumen)
                all[kept++] = all[i];
        g_array_set_size(t->piercings, kept);
    }
}

/* The node that has most of these tracks already, if it is not one of our last. */
static int32_t earlier_owner(const tracer *t, int64_t rank) {
    const piercing *all = ULM_ITEMS(t->piercings, piercing);
    int32_t owner = ULM_NO_NODE;
    guint taken = 0, lead = 0;
    for (const piercing *p = all; p < all + t->piercings->len; p++) {
        const int32_t node = t->claims[p->step].node;
        if (node == ULM_NO_NODE || llabs(ULM_ITEMS(t->ranks, int64_t)[node] - rank) <= 3)
            continue;
        taken++;
        owner = lead == 0 ? node : owner; /* Boyer and Moore's vote */
        lead = node == owner ? lead + 1 : lead - 1;
    }
    return 2 * taken >= t->piercings->len ? owner : ULM_NO_NODE;
}

static void claim_piercings(tracer *t, int32_t node, int way) {
    const piercing *all = ULM_ITEMS(t->piercings, piercing);
    t->section++;
    for (const piercing *p = all; p < all + t->piercings->len; p++) {
        t->claims[p->step].section = t->section;
        for (int back = 0; back <= (p->behind < INT_MAX ? p->behind : 0); back++) {
            claim *c = &t->claims[(ptrdiff_t)p->step - (ptrdiff_t)back * way];
            c->node = c->node == ULM_NO_NODE ? node : c->node;
        }
    }
}

static ulm_node node_of_piercings(const tracer *t) {
    const piercing *all = ULM_ITEMS(t->piercings, piercing);
    const double count = t->piercings->len;
    ulm_node node = {.tracks = (float)count, .tile = t->points->tile, {ULM_NO_NODE, ULM_NO_NODE}};
    double mean[2] = {0}, squares = 0;
    for (const piercing *p = all; p < all + t->piercings->len; p++) {
        const float *from = t->points[p->step].at, *to = t->points[p->step + 1].at;
        ULM_EACH_AXIS (k) {
            node.centre[k] += (from[k] + p->share * (to[k] - from[k])) / count;
            node.tangent[k] += p->tangent[k];
        }
        for (int k = 0; k < 2; k++) {
            mean[k] += p->offset[k] / count;
            squares += ulm_square(p->offset[k]) / count;
        }
    }
    ulm_normalize(node.tangent);
    node.spread = (float)sqrt(fmax(squares - ulm_square(mean[0]) - ulm_square(mean[1]), 0));
    return node;
}

/* One step on from a node, as its tracks go. */
static heading heading_from(const tracer *t, const ulm_node *node, int way) {
    const piercing *all = ULM_ITEMS(t->piercings, piercing);
    heading h = {.spread = node->spread, .way = way};
    for (const piercing *p = all; p < all + t->piercings->len; p++) {
        double at[3], tangent[3];
        if (!has_step(t, p->step + (size_t)way))
            continue;
        place_on(t, p->step + (size_t)way, p->share, at, tangent);
        ULM_EACH_AXIS (k)
            h.tangent[k] += tangent[k];
    }
    ulm_normalize(h.tangent);
    const bool goes_on = ulm_dot(h.tangent, node->tangent) > 0;
    double chord[3];
    ULM_EACH_AXIS (k) {
        h.tangent[k] = goes_on ? h.tangent[k] : node->tangent[k];
        chord[k] = h.tangent[k] + node->tangent[k];
    }
    ulm_normalize(chord);
    ULM_EACH_AXIS (k)
        h.centre[k] = node->centre[k] + way * ULM_VESSEL_STEP * chord[k];
    return h;
}

static int32_t add_node(tracer *t, int64_t rank) {
    const ulm_node node = node_of_piercings(t);
    g_array_append_val(t->nodes, node);
    g_array_append_val(t->ranks, rank);
    return (int32_t)t->nodes->len - 1;
}

static ulm_node *node_at(const tracer *t, int32_t index) {
    return ULM_ITEMS(t->nodes, ulm_node) + index;
}

/* From a node whose piercings are at hand, until the tracks end or run into a known vessel. */
static void follow(tracer *t, int32_t last, int way) {
    const int ahead = way > 0 ? ULM_DOWNSTREAM : ULM_UPSTREAM;
    for (int64_t rank = ULM_ITEMS(t->ranks, int64_t)[last] + way;; rank += way) {
        claim_piercings(t, last, way);
        heading h = heading_from(t, node_at(t, last), way);
        for (int coasted = 0; coasted == 0 || t->piercings->len == 0; coasted++) {
            if (coasted > LONGEST_COAST)
                return;
            find_piercings(t, &h);
            keep_our_lumen(t, &h);
            ULM_EACH_AXIS (k)
                h.centre[k] += way * ULM_VESSEL_STEP * h.tangent[k];
        }
        const int32_t owner = earlier_owner(t, rank);
        const int32_t next = owner == ULM_NO_NODE ? add_node(t, rank) : owner;
        node_at(t, last)->neighbour[ahead] = next;
        if (owner != ULM_NO_NODE) {
            claim_piercings(t, owner, way);
            return;
        }
        node_at(t, next)->neighbour[1 - ahead] = last;
        last = next;
    }
}

static void start_at(tracer *t, uint32_t step) {
    heading h = {.way = 1};
    place_on(t, step, 0.5, h.centre, h.tangent);
    t->claims[step].section = ++t->section;
    const int64_t rank = ((int64_t)t->nodes->len << 31);
    /* One track may lie at a wide vessel's wall, or run askew: look again from the middle. */
    for (int look = 0; look < 2; look++) {
        find_piercings(t, &h);
        keep_our_lumen(t, &h);
        if (t->piercings->len == 0)
            return;
        const int32_t owner = earlier_owner(t, rank);
        if (owner != ULM_NO_NODE) {
            claim_piercings(t, owner, 1);
            return;
        }
        const ulm_node node = node_of_piercings(t);
        h.spread = node.spread;
        ULM_EACH_AXIS (k) {
            h.centre[k] = node.centre[k];
            h.tangent[k] = node.tangent[k];
        }
    }
    const int32_t seed = add_node(t, rank);
    g_autoptr(GArray) at_seed = g_array_copy(t->piercings);
    for (guint i = 0; i < at_seed->len; i++)
        g_array_index(at_seed, piercing, i).behind = INT_MAX;
    for (int way = 1; way >= -1; way -= 2) {
        g_array_append_vals(g_array_set_size(t->piercings, 0), at_seed->data, at_seed->len);
        follow(t, seed, way);
    }
}

void ulm_trace_nodes(const ulm_waypoint *waypoints, size_t count, bool planar, GArray *nodes) {
    g_autoptr(GArray) piercings = ULM_ARRAY(piercing), lots = ULM_ARRAY(double);
    g_autoptr(GArray) ranks = ULM_ARRAY(int64_t), busiest = ULM_ARRAY(uint64_t);
    g_autofree claim *claims = g_new(claim, count);
    tracer t = {waypoints, count, planar, .claims = claims, 0, nodes, piercings, lots, ranks};
    for (size_t i = 0; i < count; i++)
        claims[i] = (claim){ULM_NO_NODE};
    g_auto(ulm_buckets) steps = t.steps = ulm_buckets_new(count, step_middle, &t, 0.5);
    /* Busy vessels first, so that branches join them and not the other way round. */
    for (size_t cell = 0; cell < ulm_box_voxels(steps.cells); cell++) {
        const uint64_t held = steps.starts[cell + 1] - steps.starts[cell];
        if (held > 0)
            g_array_append_vals(busiest, &(uint64_t){~held << 32 | cell}, 1);
    }
    g_array_sort(busiest, ulm_order_numbers);
    for (guint i = 0; i < busiest->len; i++) {
        const uint32_t *start = steps.starts + (uint32_t)g_array_index(busiest, uint64_t, i);
        for (const uint32_t *step = steps.items + start[0]; step < steps.items + start[1]; step++)
            if (claims[*step].node == ULM_NO_NODE && has_step(&t, *step))
                start_at(&t, *step);
    }
}
