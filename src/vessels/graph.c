#include "vessels/graph.h"

#include "base/points.h"
#include "vessels/trace.h"

static const double shortest_vessel = 1;

typedef struct {
    uint32_t links[2]; /* up and downstream */
    uint32_t next;     /* if it has just one downstream */
    bool dropped, visited;
} vertex;

typedef struct {
    const ulm_node *nodes;
    size_t count;
    vertex *vertices;
    GArray *edges; /* of uint64_t: the node upstream, then the other */
    GArray *chain; /* of uint32_t: the nodes of one segment */
} graph;

static void find_edges(graph *g) {
    g_array_set_size(g->edges, 0);
    for (uint32_t i = 0; i < g->count; i++)
        g->vertices[i] = (vertex){.dropped = g->vertices[i].dropped};
    for (uint32_t i = 0; i < g->count; i++)
        for (int side = 0; side < 2; side++) {
            const int32_t other = g->nodes[i].neighbour[side];
            if (other < 0 || g->vertices[i].dropped || g->vertices[other].dropped ||
                (side == ULM_UPSTREAM && g->nodes[other].neighbour[ULM_DOWNSTREAM] == (int32_t)i))
                continue;
            const uint32_t from = side == ULM_UPSTREAM ? (uint32_t)other : i;
            const uint32_t to = side == ULM_UPSTREAM ? i : (uint32_t)other;
            g->vertices[from].links[ULM_DOWNSTREAM]++;
            g->vertices[from].next = to;
            g->vertices[to].links[ULM_UPSTREAM]++;
            g_array_append_vals(g->edges, &(uint64_t){(uint64_t)from << 32 | to}, 1);
        }
}

static bool is_inner(const vertex *v) {
    return v->links[0] == 1 && v->links[1] == 1;
}

static bool is_tip(const vertex *v) {
    return v->links[0] + v->links[1] == 1;
}

typedef void chain_taker(graph *g, const uint32_t *chain, size_t count, void *context);

/* Chains from ends and branch points first; what is left then are rings. */
static void each_chain(graph *g, chain_taker *take, void *context) {
    find_edges(g);
    for (int rings = 0; rings < 2; rings++)
        for (guint e = 0; e < g->edges->len; e++) {
            const uint64_t edge = g_array_index(g->edges, uint64_t, e);
            uint32_t at = (uint32_t)(edge >> 32);
            if (is_inner(&g->vertices[at]) != rings || (rings && g->vertices[at].visited))
                continue;
            g->vertices[at].visited = true;
            g_array_append_val(g_array_set_size(g->chain, 0), at);
            for (at = (uint32_t)edge;; at = g->vertices[at].next) {
                g_array_append_val(g->chain, at);
                if (!is_inner(&g->vertices[at]) || g->vertices[at].visited)
                    break;
                g->vertices[at].visited = true;
            }
            take(g, ULM_ITEMS(g->chain, uint32_t), g->chain->len, context);
        }
}

static double node_extent(const void *nodes, size_t i, double centre[3]) {
    const ulm_node *node = (const ulm_node *)nodes + i;
    ULM_EACH_AXIS (k)
        centre[k] = node->centre[k];
    return 2.5 * node->spread + ULM_VESSEL_STEP;
}

/* Whether it lies within a busier vessel that flows the same way, and is no part of this chain. */
static bool lies_in_another(const graph *g, const ulm_buckets *near, uint32_t index,
                            const bool *in_chain) {
    const ulm_node *node = &g->nodes[index];
    const ulm_box box = ulm_cells_near(near, node->centre, (double[3]){0});
    ULM_EACH_FILED (near, box, filed) {
        const ulm_node *other = &g->nodes[*filed.item];
        if (in_chain[*filed.item] || g->vertices[*filed.item].dropped ||
            other->tracks < node->tracks || ulm_dot(other->tangent, node->tangent) < 0.5)
            continue;
        double gap[3];
        ULM_EACH_AXIS (k)
            gap[k] = node->centre[k] - other->centre[k];
        const double along = ulm_dot(gap, other->tangent);
        const double wall = 2 * other->spread + (other->tracks >= 3 * node->tracks ? 0.25 : 0.1);
        if (fabs(along) < 0.75 * ULM_VESSEL_STEP && ulm_dot(gap, gap) - along * along < wall * wall)
            return true;
    }
    return false;
}

typedef struct {
    ulm_buckets near;
    bool *in_chain;
} weeding;

static void weed_chain(graph *g, const uint32_t *chain, size_t count, void *context) {
    const weeding *w = context;
    const bool tips[2] = {is_tip(&g->vertices[chain[0]]), is_tip(&g->vertices[chain[count - 1]])};
    double length = 0, own = (double)(count - !tips[0] - !tips[1]), doubled = 0;
    for (size_t i = 0; i < count; i++) {
        w->in_chain[chain[i]] = true;
        length +=
            i > 0 ? ulm_distance(g->nodes[chain[i]].centre, g->nodes[chain[i - 1]].centre) : 0;
    }
    for (size_t i = !tips[0]; i < count - !tips[1]; i++)
        doubled += lies_in_another(g, &w->near, chain[i], w->in_chain);
    const bool stub = (tips[0] || tips[1]) && length < shortest_vessel;
    const bool unwanted = stub || (doubled > own / 2 &&
                                   (own - doubled) * ULM_VESSEL_STEP < shortest_vessel + own / 40);
    for (size_t i = 0; i < count; i++) {
        w->in_chain[chain[i]] = false;
        g->vertices[chain[i]].dropped |= unwanted && i >= !tips[0] && i < count - !tips[1];
    }
}

typedef struct {
    GArray *stations, *segments;
} lists;

static void keep_chain(graph *g, const uint32_t *chain, size_t count, void *context) {
    const lists *l = context;
    const ulm_segment segment = {l->stations->len, count, {chain[0], chain[count - 1]}};
    for (size_t i = 0; i < count; i++) {
        const ulm_node *node = &g->nodes[chain[i]];
        const vertex *v = &g->vertices[chain[i]];
        ulm_station station = {
            .spread = node->spread, node->tracks, l->segments->len, !is_inner(v) && !is_tip(v)};
        ULM_EACH_AXIS (k) {
            station.centre[k] = node->centre[k];
            station.tangent[k] = node->tangent[k];
        }
        g_array_append_val(l->stations, station);
    }
    g_array_append_val(l->segments, segment);
}

void ulm_cut_into_segments(const GArray *nodes, ulm_network *network) {
    g_autofree vertex *vertices = g_new0(vertex, nodes->len + 1);
    g_autofree bool *in_chain = g_new0(bool, nodes->len + 1);
    g_autoptr(GArray) edges = ULM_ARRAY(uint64_t), chain = ULM_ARRAY(uint32_t);
    graph g = {ULM_ITEMS(nodes, ulm_node), nodes->len, vertices, edges, chain};
    g_auto(ulm_buckets) near = ulm_buckets_new(g.count, node_extent, g.nodes, 1);
    for (int round = 0; round < 3; round++)
        each_chain(&g, weed_chain, &(weeding){near, in_chain});
    lists l = {ULM_ARRAY(ulm_station), ULM_ARRAY(ulm_segment)};
    each_chain(&g, keep_chain, &l);
    for (size_t i = 0; i < g.count; i++)
        network->branch_points += vertices[i].links[0] + vertices[i].links[1] > 2;
    network->n_stations = l.stations->len;
    network->n_segments = l.segments->len;
    network->stations = (void *)g_array_free(l.stations, false);
    network->segments = (void *)g_array_free(l.segments, false);
}
