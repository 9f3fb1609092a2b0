#include "map/map.h"

#include "base/random.h"

#include <string.h>

static const double unit_m_s = 1e-9;

typedef struct {
    uint64_t key; /* the brick's number, then the voxel's within it */
    int64_t count, speed, velocity[3];
} voxel;

ulm_grid ulm_map_grid(const ulm_grid *coarse, double step_m) {
    ulm_grid fine = *coarse;
    ULM_EACH_AXIS (k) {
        fine.step_m[k] = step_m;
        fine.size[k] = (int)lround((coarse->size[k] - 1) * coarse->step_m[k] / step_m) + 1;
    }
    return fine;
}

ulm_map ulm_map_new(const ulm_grid *grid) {
    return (ulm_map){*grid, ULM_ARRAY(voxel), 0};
}

void ulm_map_clear(ulm_map *map) {
    g_clear_pointer(&map->voxels, g_array_unref);
}

static uint64_t bricks_along(const ulm_map *map, int axis) {
    return ulm_divide_up((size_t)map->grid.size[axis], ULM_BRICK_EDGE);
}

static int by_key(const void *a, const void *b) {
    return ULM_ORDER(((const voxel *)a)->key, ((const voxel *)b)->key);
}

/* Sorts, and leaves one entry per voxel: the sum, or else the first. */
static void merge(GArray *entries, bool add) {
    g_array_sort(entries, by_key); /* stable */
    voxel *all = ULM_ITEMS(entries, voxel);
    guint kept = 0;
    for (guint i = 0; i < entries->len; i++)
        if (kept == 0 || all[kept - 1].key != all[i].key) {
            all[kept++] = all[i];
        } else if (add) {
            all[kept - 1].count += all[i].count;
            all[kept - 1].speed += all[i].speed;
            ULM_EACH_AXIS (k)
                all[kept - 1].velocity[k] += all[i].velocity[k];
        }
    g_array_set_size(entries, kept);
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

void ulm_map_draw(ulm_map *map, const GArray *track_rows) {
    const ulm_track_row *rows = ULM_ITEMS(track_rows, ulm_track_row);
    g_autoptr(GArray) crossings = ULM_ARRAY(voxel);
    for (guint i = 0; i < track_rows->len; i++) {
        const bool last = i + 1 == track_rows->len || rows[i + 1].track != rows[i].track;
        draw_segment(map, &rows[i], &rows[last ? i : i + 1], crossings);
        if (!last)
            continue;
        merge(crossings, false);
        g_array_append_vals(map->voxels, crossings->data, crossings->len);
        g_array_set_size(crossings, 0);
    }
    if (map->voxels->len > 2 * map->merged + (1U << 20)) {
        merge(map->voxels, true);
        map->merged = map->voxels->len;
    }
}

/* Scattered, since vessels are not spread evenly. */
static size_t owner(const voxel *entry, size_t ranks) {
    return ulm_random_bits(&(ulm_random){entry->key / ULM_BRICK_VOXELS}) % ranks;
}

static int by_owner(const void *a, const void *b, void *ranks) {
    return ULM_ORDER(owner(a, *(size_t *)ranks), owner(b, *(size_t *)ranks));
}

void ulm_map_reduce(ulm_map *map, MPI_Comm comm) {
    size_t ranks = (size_t)ulm_ranks(comm);
    g_autofree size_t *counts = g_new0(size_t, ranks);
    g_array_sort_with_data(map->voxels, by_owner, &ranks);
    for (guint i = 0; i < map->voxels->len; i++)
        counts[owner(&g_array_index(map->voxels, voxel, i), ranks)]++;
    GArray *owned = ulm_deal(comm, map->voxels, counts);
    g_array_unref(map->voxels);
    map->voxels = owned;
    merge(owned, true);
    map->merged = owned->len;
}

bool ulm_map_next_brick(const ulm_map *map, size_t *cursor, ulm_brick *brick) {
    const voxel *all = ULM_ITEMS(map->voxels, voxel);
    if (*cursor >= map->voxels->len)
        return false;
    const uint64_t number = all[*cursor].key / ULM_BRICK_VOXELS;
    uint64_t rest = number;
    memset(brick, 0, sizeof *brick);
    ULM_EACH_AXIS (k) {
        brick->low[k] = (int)(rest % bricks_along(map, k)) * ULM_BRICK_EDGE;
        rest /= bricks_along(map, k);
    }
    for (; *cursor < map->voxels->len && all[*cursor].key / ULM_BRICK_VOXELS == number; ++*cursor) {
        const voxel *v = &all[*cursor];
        const size_t within = v->key % ULM_BRICK_VOXELS;
        const double to_mean = unit_m_s / (double)v->count;
        brick->density[within] = (uint32_t)v->count;
        brick->speed_m_s[within] = (float)((double)v->speed * to_mean);
        ULM_EACH_AXIS (k)
            brick->velocity_m_s[within][k] = (float)((double)v->velocity[k] * to_mean);
    }
    return true;
}
