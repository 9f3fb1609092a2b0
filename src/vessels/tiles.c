#include "vessels/tiles.h"

#include "base/buckets.h"
#include "parallel/world.h"

static const double least_side = 32, halo = 2.5;

typedef struct {
    const ulm_track_source *source;
    double low[3], side;
    ulm_box tiles;
    double *load;     /* the waypoints of each tile */
    uint32_t *turn;   /* in which each is traced: its pass times the ranks, plus its rank */
    GArray **held;    /* each tile's waypoints, on its rank and in its pass */
    GArray *outgoing; /* NULL while they are only counted */
    uint32_t pass;
} tiling;

static int tile_along(const tiling *t, int axis, double at) {
    const double tile = (at - t->low[axis]) / t->side;
    return (int)CLAMP(tile, 0, t->tiles.size[axis] - 1);
}

static void send_waypoint(tiling *t, ulm_waypoint point, uint32_t ranks) {
    ulm_box box;
    ULM_EACH_AXIS (k) {
        box.low[k] = tile_along(t, k, point.at[k] - halo);
        box.size[k] = tile_along(t, k, point.at[k] + halo) + 1 - box.low[k];
    }
    ULM_EACH_ROW (box, y, z)
        for (int x = box.low[0]; x < box.low[0] + box.size[0]; x++) {
            point.tile = (uint32_t)ulm_box_index(t->tiles, x, y, z);
            if (!t->outgoing)
                t->load[point.tile]++;
            else if (t->turn[point.tile] / ranks == t->pass)
                g_array_append_val(t->outgoing, point);
        }
}

/* Each waypoint is where the track first gets a step away from the last, so that the jitter of a
 * slow bubble adds no length. */
static void sample_track(void *context, const ulm_track *track) {
    tiling *t = context;
    const uint32_t ranks = (uint32_t)ulm_ranks(t->source->comm);
    const double scale = 1 / t->source->wavelength_m;
    ulm_waypoint point = {.track = track->first_row};
    double last[3], from[3];
    ULM_EACH_AXIS (k)
        point.at[k] = (float)(last[k] = from[k] = track->rows->position_m[k] * scale);
    send_waypoint(t, point, ranks);
    for (size_t i = 1; i < track->count;) {
        double to[3], chord[3], gone[3];
        ULM_EACH_AXIS (k) {
            to[k] = track->rows[i].position_m[k] * scale;
            chord[k] = to[k] - from[k];
            gone[k] = from[k] - last[k];
        }
        const bool reaches = ulm_distance(to, last) >= ULM_VESSEL_STEP;
        const double a = ulm_dot(chord, chord), b = ulm_dot(chord, gone);
        const double c = ulm_dot(gone, gone) - ulm_square(ULM_VESSEL_STEP);
        const double share = reaches ? (sqrt(fmax(b * b - a * c, 0)) - b) / a : 1;
        ULM_EACH_AXIS (k)
            from[k] += share * chord[k];
        i += !reaches;
        if (!reaches)
            continue;
        ULM_EACH_AXIS (k)
            point.at[k] = (float)(last[k] = from[k]);
        point.index++;
        send_waypoint(t, point, ranks);
    }
}

static uint64_t turn_of(const void *point, const void *context) {
    return ((const tiling *)context)->turn[((const ulm_waypoint *)point)->tile];
}

static void deliver(void *context) {
    tiling *t = context;
    g_autoptr(GArray) mine = ulm_deal_by(t->source->comm, t->outgoing, turn_of, t);
    for (guint i = 0; i < mine->len; i++) {
        const ulm_waypoint *point = &g_array_index(mine, ulm_waypoint, i);
        if (!t->held[point->tile])
            t->held[point->tile] =
                g_array_sized_new(false, false, sizeof *point, (guint)t->load[point->tile]);
        g_array_append_vals(t->held[point->tile], point, 1);
    }
    g_array_set_size(t->outgoing, 0);
}

static int heaviest_first(const void *a, const void *b, void *load) {
    return ULM_ORDER(((double *)load)[*(const uint32_t *)b],
                     ((double *)load)[*(const uint32_t *)a]);
}

/* Each tile goes to the turn with least work so far. Returns the passes. */
static uint32_t share_tiles(tiling *t, double memory_bytes) {
    const uint32_t count = (uint32_t)ulm_box_voxels(t->tiles),
                   ranks = (uint32_t)ulm_ranks(t->source->comm);
    g_autoptr(GArray) order = ULM_ARRAY(uint32_t);
    double bytes = 0;
    for (uint32_t tile = 0; tile < count; tile++) {
        bytes += t->load[tile] * sizeof(ulm_waypoint);
        g_array_append_val(order, tile);
    }
    g_array_sort_with_data(order, heaviest_first, t->load);
    const uint32_t passes = (uint32_t)fmin(bytes / ranks / (memory_bytes / 3) + 1, count);
    g_autofree double *work = g_new0(double, (size_t)passes *ranks);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t idlest = 0;
        for (uint32_t turn = 1; turn < passes * ranks; turn++)
            idlest = work[turn] < work[idlest] ? turn : idlest;
        t->turn[g_array_index(order, uint32_t, i)] = idlest;
        work[idlest] += t->load[g_array_index(order, uint32_t, i)];
    }
    return passes;
}

/* Keeps the nodes that are not in the halo. */
static void trace_tile(const tiling *t, uint32_t tile, GArray *kept) {
    g_autoptr(GArray) nodes = ULM_ARRAY(ulm_node);
    ulm_trace_nodes(ULM_ITEMS(t->held[tile], ulm_waypoint), t->held[tile]->len,
                    ulm_is_planar(&t->source->map_grid), nodes);
    ulm_node *all = ULM_ITEMS(nodes, ulm_node);
    g_autofree int32_t *numbers = g_new(int32_t, nodes->len + 1);
    for (guint i = 0, inside = 0; i < nodes->len; i++) {
        const double *at = all[i].centre;
        const bool ours = tile == ulm_box_index(t->tiles, tile_along(t, 0, at[0]),
                                                tile_along(t, 1, at[1]), tile_along(t, 2, at[2]));
        numbers[i] = ours ? (int32_t)inside++ : ULM_BEYOND_TILE;
    }
    for (guint i = 0; i < nodes->len; i++) {
        for (int32_t *other = all[i].neighbour; other < all[i].neighbour + 2; other++)
            *other = *other >= 0 ? numbers[*other] : *other;
        if (numbers[i] >= 0)
            g_array_append_val(kept, all[i]);
    }
}

static double node_centre(const void *nodes, size_t i, double centre[3]) {
    ULM_EACH_AXIS (k)
        centre[k] = ((const ulm_node *)nodes)[i].centre[k];
    return 0;
}

/* The node of another tile that carries on from this one: best one that is cut off there too. */
static int32_t continuation(const ulm_node *all, const ulm_buckets *near, const ulm_node *from,
                            int side) {
    double ahead[3], least = 1 + from->spread;
    int32_t best = ULM_NO_NODE;
    ULM_EACH_AXIS (k)
        ahead[k] = from->centre[k] +
                   (side == ULM_DOWNSTREAM ? 1 : -1) * ULM_VESSEL_STEP * from->tangent[k];
    const ulm_box box = ulm_cells_near(near, ahead, (double[]){least, least, least});
    ULM_EACH_FILED (near, box, filed) {
        const ulm_node *to = &all[*filed.item];
        double gap[3];
        ULM_EACH_AXIS (k)
            gap[k] = to->centre[k] - ahead[k];
        const double along = ulm_dot(gap, from->tangent);
        const double cost = sqrt(fmax(ulm_dot(gap, gap) - 0.75 * along * along, 0)) +
                            (1 - ulm_dot(to->tangent, from->tangent)) +
                            (to->neighbour[1 - side] == ULM_BEYOND_TILE ? 0 : 0.4);
        if (to->tile != from->tile && cost < least) {
            least = cost;
            best = (int32_t)*filed.item;
        }
    }
    return best;
}

static int by_tile(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_node *)a)->tile, ((const ulm_node *)b)->tile);
}

static void join_tiles(GArray *nodes) {
    g_array_sort(nodes, by_tile); /* stable */
    ulm_node *all = ULM_ITEMS(nodes, ulm_node);
    g_auto(ulm_buckets) near = ulm_buckets_new(nodes->len, node_centre, all, 1);
    for (guint i = 0, first = 0; i < nodes->len; i++) {
        first = all[i].tile == all[first].tile ? first : i;
        for (int k = 0; k < 2; k++)
            all[i].neighbour[k] += all[i].neighbour[k] >= 0 ? (int32_t)first : 0;
    }
    for (int side = ULM_DOWNSTREAM; side >= ULM_UPSTREAM; side--)
        for (guint i = 0; i < nodes->len; i++) {
            if (all[i].neighbour[side] != ULM_BEYOND_TILE)
                continue;
            const int32_t other = all[i].neighbour[side] = continuation(all, &near, &all[i], side);
            if (other >= 0 && all[other].neighbour[1 - side] == ULM_BEYOND_TILE)
                all[other].neighbour[1 - side] = (int32_t)i;
        }
}

static tiling tiling_of(const ulm_track_source *source) {
    const ulm_grid *grid = &source->map_grid;
    tiling t = {source, .side = least_side};
    double extent[3];
    ULM_EACH_AXIS (k) {
        /* Off any round number, at which a phantom's tube might run along a tile's face. */
        t.low[k] = grid->origin_m[k] / source->wavelength_m - 1 / M_PI;
        extent[k] = grid->size[k] * grid->step_m[k] / source->wavelength_m;
        t.side = fmax(t.side, extent[k] / 32);
    }
    ULM_EACH_AXIS (k)
        t.tiles.size[k] = (int)fmax(round(extent[k] / t.side), 1);
    return t;
}

ulm_status ulm_trace_tiles(const ulm_track_source *source, double memory_bytes, GArray *nodes,
                           ulm_error *err) {
    tiling t = tiling_of(source);
    const size_t count = ulm_box_voxels(t.tiles);
    g_autofree double *load = t.load = g_new0(double, count);
    g_autofree uint32_t *turn G_GNUC_UNUSED = t.turn = g_new0(uint32_t, count);
    g_autofree GArray **held = t.held = g_new0(GArray *, count);
    ULM_TRY(ulm_each_track(source, sample_track, NULL, &t, err));
    ulm_sum(source->comm, load, count);
    const uint32_t passes = share_tiles(&t, memory_bytes);
    g_autoptr(GArray) outgoing G_GNUC_UNUSED = t.outgoing = ULM_ARRAY(ulm_waypoint);
    ulm_status status = ULM_OK;
    for (t.pass = 0; t.pass < passes && status == ULM_OK; t.pass++) {
        status = ulm_each_track(source, sample_track, deliver, &t, err);
        for (uint32_t tile = 0; tile < count; tile++) {
            if (held[tile] && status == ULM_OK)
                trace_tile(&t, tile, nodes);
            g_clear_pointer(&held[tile], g_array_unref);
        }
    }
    ULM_TRY(status);
    ulm_gather_all(source->comm, nodes);
    join_tiles(nodes);
    return ULM_OK;
}
