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

/* A straight line between two rows, followed from face to face (Amanatides and Woo), so that no
 * voxel on it is skipped. */
typedef struct {
    int64_t at[3];
    double length[3];    /* in voxels */
    double next_face[3]; /* as shares of the line, like the two below */
    double entered, left;
    int axis; /* across which it leaves */
} walk;

static void find_exit(walk *w) {
    w->axis = w->next_face[1] < w->next_face[0];
    w->axis = w->next_face[2] < w->next_face[w->axis] ? 2 : w->axis;
    w->left = w->next_face[w->axis];
}

static walk walk_between(const ulm_grid *grid, const ulm_track_row *from, const ulm_track_row *to) {
    walk w = {0};
    ULM_EACH_AXIS (k) {
        const double start = (from->position_m[k] - grid->origin_m[k]) / grid->step_m[k] + 0.5;
        w.length[k] = (to->position_m[k] - from->position_m[k]) / grid->step_m[k];
        w.at[k] = (int64_t)floor(start);
        w.next_face[k] =
            w.length[k] != 0 ? (floor(start) + (w.length[k] > 0) - start) / w.length[k] : INFINITY;
    }
    find_exit(&w);
    return w;
}

static void walk_on(walk *w) {
    w->entered = w->left;
    w->at[w->axis] += w->length[w->axis] > 0 ? 1 : -1;
    w->next_face[w->axis] += 1 / fabs(w->length[w->axis]);
    find_exit(w);
}

static bool is_inside(const ulm_grid *grid, const int64_t at[3]) {
    return (uint64_t)at[0] < (uint64_t)grid->size[0] && (uint64_t)at[1] < (uint64_t)grid->size[1] &&
           (uint64_t)at[2] < (uint64_t)grid->size[2];
}

/* Then it never comes back to a voxel. */
static bool never_turns_back(const ulm_track_row *rows, size_t count) {
    unsigned ways = 0;
    for (size_t i = 1; i < count; i++)
        ULM_EACH_AXIS (k)
            ways |= (rows[i].position_m[k] > rows[i - 1].position_m[k] ? 1U << k : 0) |
                    (rows[i].position_m[k] < rows[i - 1].position_m[k] ? 8U << k : 0);
    return (ways & ways >> 3) == 0;
}

void ulm_track_voxels(const ulm_grid *grid, const ulm_track_row *rows, size_t count,
                      GArray *voxels) {
    guint found = 0;
    for (size_t i = 0; i < count; i++)
        for (walk w = walk_between(grid, &rows[i], &rows[MIN(i + 1, count - 1)]); w.entered < 1;
             walk_on(&w)) {
            if (!is_inside(grid, w.at))
                continue;
            const uint64_t number =
                ulm_box_index(ulm_grid_box(grid), (int)w.at[0], (int)w.at[1], (int)w.at[2]);
            if (found == voxels->len)
                g_array_set_size(voxels, 2 * found + 64);
            if (found == 0 || ULM_ITEMS(voxels, uint64_t)[found - 1] != number)
                ULM_ITEMS(voxels, uint64_t)[found++] = number;
        }
    g_array_set_size(voxels, found);
    if (never_turns_back(rows, count))
        return;
    g_array_sort(voxels, ulm_order_numbers);
    uint64_t *all = ULM_ITEMS(voxels, uint64_t);
    guint kept = 0;
    for (guint i = 0; i < found; i++)
        if (kept == 0 || all[kept - 1] != all[i])
            all[kept++] = all[i];
    g_array_set_size(voxels, kept);
}

static void draw_segment(const ulm_map *map, const ulm_track_row *from, const ulm_track_row *to,
                         GArray *crossings) {
    for (walk w = walk_between(&map->grid, from, to); w.entered < 1; walk_on(&w)) {
        if (!is_inside(&map->grid, w.at))
            continue;
        const double middle = (w.entered + fmin(w.left, 1)) / 2;
        double velocity_m_s[3];
        uint64_t brick = 0, within = 0;
        voxel crossed = {.count = 1};
        for (int k = 2; k >= 0; k--) {
            brick = brick * bricks_along(map, k) + (uint64_t)w.at[k] / ULM_BRICK_EDGE;
            within = within * ULM_BRICK_EDGE + (uint64_t)w.at[k] % ULM_BRICK_EDGE;
            velocity_m_s[k] = (1 - middle) * from->velocity_m_s[k] + middle * to->velocity_m_s[k];
            crossed.velocity[k] = llround(velocity_m_s[k] / unit_m_s);
        }
        crossed.speed = llround(ulm_length(velocity_m_s) / unit_m_s);
        crossed.key = brick * ULM_BRICK_VOXELS + within;
        g_array_append_val(crossings, crossed);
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
static uint64_t owner(const void *entry, const void *unused) {
    (void)unused;
    return ulm_random_bits(&(ulm_random){((const voxel *)entry)->key / ULM_BRICK_VOXELS});
}

ulm_status ulm_map_draw(ulm_map *map, MPI_Comm comm, const GArray *track_rows, ulm_error *err) {
    g_autoptr(GArray) drawn = ULM_ARRAY(voxel);
    draw_tracks(map, track_rows, drawn);
    g_autoptr(GArray) owned = ulm_deal_by(comm, drawn, owner, NULL);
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
