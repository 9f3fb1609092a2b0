#include "map/map.h"

#include "base/random.h"

#include <string.h>

static const double unit_m_s = 1e-9;

typedef ulm_voxel_sums voxel;

ulm_grid ulm_map_grid(const ulm_grid *coarse, double step_m) {
    ulm_grid fine = *coarse;
    ULM_EACH_AXIS (k) {
        fine.step_m[k] = step_m;
        fine.size[k] = (int)lround((coarse->size[k] - 1) * coarse->step_m[k] / step_m) + 1;
    }
    return fine;
}

ulm_map ulm_map_new(const ulm_grid *grid, const char *folder, size_t voxels_in_memory) {
    return (ulm_map){*grid, ulm_map_store_new(folder, voxels_in_memory)};
}

void ulm_map_clear(ulm_map *map) {
    g_clear_pointer(&map->store, ulm_map_store_free);
}

static uint64_t bricks_along(const ulm_map *map, int axis) {
    return ulm_divide_up((size_t)map->grid.size[axis], ULM_BRICK_EDGE);
}

static void cross(const ulm_map *map, const int64_t at[3], const double velocity_m_s[3],
                  GArray *crossings) {
    uint64_t brick = 0, within = 0;
    voxel crossed = {.count = 1, .speed = llround(ulm_length(velocity_m_s) / unit_m_s)};
    for (int k = 2; k >= 0; k--) {
        if (at[k] < 0 || at[k] >= map->grid.size[k])
            return;
        brick = brick * bricks_along(map, k) + (uint64_t)at[k] / ULM_BRICK_EDGE;
        within = within * ULM_BRICK_EDGE + (uint64_t)at[k] % ULM_BRICK_EDGE;
        crossed.velocity[k] = llround(velocity_m_s[k] / unit_m_s);
    }
    crossed.key = brick * ULM_BRICK_VOXELS + within;
    g_array_append_val(crossings, crossed);
}

/* Steps from face to face (Amanatides and Woo), so no voxel on the line is skipped. */
static void draw_segment(const ulm_map *map, const ulm_track_row *from, const ulm_track_row *to,
                         GArray *crossings) {
    int64_t at[3];
    double length[3], next_face[3]; /* in voxels; and as a share of the segment */
    ULM_EACH_AXIS (k) {
        const double start =
            (from->position_m[k] - map->grid.origin_m[k]) / map->grid.step_m[k] + 0.5;
        length[k] = (to->position_m[k] - from->position_m[k]) / map->grid.step_m[k];
        at[k] = (int64_t)floor(start);
        next_face[k] =
            length[k] != 0 ? (floor(start) + (length[k] > 0) - start) / length[k] : INFINITY;
    }
    for (double entered = 0; entered < 1;) {
        int axis = next_face[1] < next_face[0];
        axis = next_face[2] < next_face[axis] ? 2 : axis;
        const double middle = (entered + fmin(next_face[axis], 1)) / 2;
        double velocity_m_s[3];
        ULM_EACH_AXIS (k)
            velocity_m_s[k] = (1 - middle) * from->velocity_m_s[k] + middle * to->velocity_m_s[k];
        cross(map, at, velocity_m_s, crossings);
        entered = next_face[axis];
        at[axis] += length[axis] > 0 ? 1 : -1;
        next_face[axis] += 1 / fabs(length[axis]);
    }
}

static void draw_tracks(const ulm_map *map, const GArray *track_rows, GArray *drawn) {
    const ulm_track_row *rows = ULM_ITEMS(track_rows, ulm_track_row);
    g_autoptr(GArray) crossings = ULM_ARRAY(voxel);
    for (guint i = 0; i < track_rows->len; i++) {
        const bool last = i + 1 == track_rows->len || rows[i + 1].track != rows[i].track;
        draw_segment(map, &rows[i], &rows[last ? i : i + 1], crossings);
        if (!last)
            continue;
        ulm_merge_voxels(crossings, false);
        g_array_append_vals(drawn, crossings->data, crossings->len);
        g_array_set_size(crossings, 0);
    }
}

/* Scattered, since vessels are not spread evenly. */
static size_t owner(const voxel *entry, size_t ranks) {
    return ulm_random_bits(&(ulm_random){entry->key / ULM_BRICK_VOXELS}) % ranks;
}

static int by_owner(const void *a, const void *b, void *ranks) {
    return ULM_ORDER(owner(a, *(size_t *)ranks), owner(b, *(size_t *)ranks));
}

ulm_status ulm_map_draw(ulm_map *map, MPI_Comm comm, const GArray *track_rows, ulm_error *err) {
    size_t ranks = (size_t)ulm_ranks(comm);
    g_autofree size_t *counts = g_new0(size_t, ranks);
    g_autoptr(GArray) drawn = ULM_ARRAY(voxel);
    draw_tracks(map, track_rows, drawn);
    if (ranks > 1)
        g_array_sort_with_data(drawn, by_owner, &ranks);
    for (guint i = 0; i < drawn->len; i++)
        counts[owner(&g_array_index(drawn, voxel, i), ranks)]++;
    g_autoptr(GArray) owned = ulm_deal(comm, drawn, counts);
    return ulm_agree(comm, ulm_map_store_add(map->store, owned, err), err);
}

ulm_status ulm_map_next_brick(ulm_map *map, ulm_brick *brick, bool *found, ulm_error *err) {
    g_autoptr(GArray) entries = ULM_ARRAY(voxel);
    ULM_TRY(ulm_map_store_next(map->store, entries, err));
    const voxel *all = ULM_ITEMS(entries, voxel);
    *found = entries->len > 0;
    if (!*found)
        return ULM_OK;
    uint64_t rest = all->key / ULM_BRICK_VOXELS;
    memset(brick, 0, sizeof *brick);
    ULM_EACH_AXIS (k) {
        brick->low[k] = (int)(rest % bricks_along(map, k)) * ULM_BRICK_EDGE;
        rest /= bricks_along(map, k);
    }
    for (const voxel *v = all; v < all + entries->len; v++) {
        const size_t within = v->key % ULM_BRICK_VOXELS;
        const double to_mean = unit_m_s / (double)v->count;
        brick->density[within] = (uint32_t)v->count;
        brick->speed_m_s[within] = (float)((double)v->speed * to_mean);
        ULM_EACH_AXIS (k)
            brick->velocity_m_s[within][k] = (float)((double)v->velocity[k] * to_mean);
    }
    return ULM_OK;
}
