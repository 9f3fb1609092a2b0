#include "compare/maps.h"

#include "base/memory.h"
#include "compare/similarity.h"
#include "map/map.h"

#include <string.h>

enum { BINS = 64, EDGE = ULM_BRICK_EDGE };

/* For each occupied brick, by its number, a GArray of the voxels crossed: uint16_t, with repeats.
 */
typedef GHashTable crossings;

typedef struct {
    const ulm_grid *grid;
    ulm_box bricks;
    crossings *maps[2]; /* the reference, then the test */
    double peaks[2];
    double occupied, loss, squares, joint[BINS][BINS]; /* sums over the occupied voxels */
} comparison;

static void add_voxels(const comparison *c, crossings *map, const GArray *voxels) {
    GArray *list = NULL;
    size_t listed = 0;
    for (guint i = 0; i < voxels->len; i++) {
        uint64_t rest = g_array_index(voxels, uint64_t, i);
        int at[3];
        ULM_EACH_AXIS (k) {
            at[k] = (int)(rest % (uint64_t)c->grid->size[k]);
            rest /= (uint64_t)c->grid->size[k];
        }
        const size_t brick = ulm_box_index(c->bricks, at[0] / EDGE, at[1] / EDGE, at[2] / EDGE);
        if (!list || brick != listed)
            list = g_hash_table_lookup(map, GSIZE_TO_POINTER(brick));
        if (!list)
            g_hash_table_insert(map, GSIZE_TO_POINTER(brick), list = ULM_ARRAY(uint16_t));
        listed = brick;
        const uint16_t within =
            (uint16_t)((at[2] % EDGE * EDGE + at[1] % EDGE) * EDGE + at[0] % EDGE);
        g_array_append_val(list, within);
    }
}

/* A line to a row beyond that would take long to walk, and comes only from a broken file. */
static bool is_near(const ulm_grid *grid, const ulm_track_row *row) {
    bool near = true;
    ULM_EACH_AXIS (k)
        near &=
            fabs(row->position_m[k] - grid->origin_m[k]) < (grid->size[k] + 1e4) * grid->step_m[k];
    return near;
}

static crossings *draw(const comparison *c, const GArray *track_rows) {
    crossings *map = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GArray) voxels = ULM_ARRAY(uint64_t);
    const ulm_track_row *rows = ULM_ITEMS(track_rows, ulm_track_row);
    for (size_t first = 0, end = 0; first < track_rows->len; first = MAX(end, first + 1)) {
        for (end = first; end < track_rows->len && rows[end].track == rows[first].track &&
                          is_near(c->grid, &rows[end]);)
            end++;
        ulm_track_voxels(c->grid, rows + first, end - first, voxels);
        add_voxels(c, map, voxels);
    }
    return map;
}

static double peak_of(crossings *map) {
    uint32_t counts[ULM_BRICK_VOXELS] = {0}, peak = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, map);
    for (GArray *list = NULL; g_hash_table_iter_next(&each, NULL, (gpointer *)&list);) {
        const uint16_t *voxels = ULM_ITEMS(list, uint16_t);
        for (guint i = 0; i < list->len; i++)
            peak += ++counts[voxels[i]] > peak;
        for (guint i = 0; i < list->len; i++)
            counts[voxels[i]] = 0;
    }
    return peak;
}

/* Adds a map's counts in the box to `values`, and tells whether there were any. */
static bool fill(const comparison *c, crossings *map, ulm_box box, float *values) {
    const ulm_box near = ulm_cubes_over(c->grid, box, EDGE);
    bool any = false;
    ULM_EACH_ROW (near, y, z)
        for (int x = near.low[0]; x < near.low[0] + near.size[0]; x++) {
            const GArray *list =
                g_hash_table_lookup(map, GSIZE_TO_POINTER(ulm_box_index(c->bricks, x, y, z)));
            for (guint i = 0; list && i < list->len; i++) {
                const int within = g_array_index(list, uint16_t, i);
                const int at[3] = {x * EDGE + within % EDGE, y * EDGE + within / EDGE % EDGE,
                                   z * EDGE + within / EDGE / EDGE};
                bool inside = true;
                ULM_EACH_AXIS (k)
                    inside &= (unsigned)(at[k] - box.low[k]) < (unsigned)box.size[k];
                if (inside)
                    values[ulm_box_index(box, at[0], at[1], at[2])]++;
                any |= inside;
            }
        }
    return any;
}

/* Bin 0 holds only empty voxels. */
static int bin_of(double count, double peak) {
    return (int)(peak < BINS || count == 0 ? count : ceil(count * (BINS - 1) / peak));
}

static void add_tile(comparison *c, const ulm_map_tile *tile, const float *losses, const float *a,
                     const float *b) {
    const ulm_box core = tile->core;
    ULM_EACH_ROW (core, y, z) {
        size_t i = ulm_box_index(tile->padded, core.low[0], y, z);
        for (int x = 0; x < core.size[0]; x++, i++, losses++)
            if (*losses >= 0) {
                c->occupied++;
                c->loss += *losses;
                c->squares += ulm_square(a[i] - b[i]);
                c->joint[bin_of(a[i], c->peaks[0])][bin_of(b[i], c->peaks[1])]++;
            }
    }
}

/* The numbers of the tiles whose windows reach an occupied brick: in order, with repeats. */
static GArray *tiles_to_visit(const comparison *c) {
    const int reach[3] = {ULM_WINDOW_REACH, ULM_WINDOW_REACH, ULM_WINDOW_REACH};
    GArray *tiles = ULM_ARRAY(uint64_t);
    for (int side = 0; side < 2; side++) {
        GHashTableIter each;
        g_hash_table_iter_init(&each, c->maps[side]);
        for (gpointer key = NULL; g_hash_table_iter_next(&each, &key, NULL);) {
            ulm_box brick = {.size = {EDGE, EDGE, EDGE}};
            size_t rest = GPOINTER_TO_SIZE(key);
            ULM_EACH_AXIS (k) {
                brick.low[k] = EDGE * (int)(rest % (size_t)c->bricks.size[k]);
                rest /= (size_t)c->bricks.size[k];
            }
            const ulm_box near =
                ulm_cubes_over(c->grid, ulm_box_grow(brick, reach), ULM_MAP_TILE_EDGE);
            ULM_EACH_ROW (near, y, z)
                for (int x = near.low[0]; x < near.low[0] + near.size[0]; x++)
                    g_array_append_vals(
                        tiles, &(uint64_t){ulm_box_index(ulm_all_tiles(c->grid), x, y, z)}, 1);
        }
    }
    g_array_sort(tiles, ulm_order_numbers);
    return tiles;
}

static void add_tiles(comparison *c) {
    g_autoptr(GArray) tiles = tiles_to_visit(c);
    g_autofree ulm_windows *windows = ulm_windows_new(c->grid);
    g_autofree float *a = ULM_BUFFER(float, ULM_PADDED_VOXELS);
    g_autofree float *b = ULM_BUFFER(float, ULM_PADDED_VOXELS);
    const uint64_t *numbers = ULM_ITEMS(tiles, uint64_t);
    for (guint i = 0; i < tiles->len; i++) {
        if (i > 0 && numbers[i] == numbers[i - 1])
            continue;
        const ulm_map_tile tile = ulm_tile_at(c->grid, numbers[i]);
        const bool in_a = fill(c, c->maps[0], tile.padded, a);
        if (!fill(c, c->maps[1], tile.padded, b) && !in_a)
            continue;
        add_tile(c, &tile, ulm_dissimilarity(windows, &tile, a, b, fmax(c->peaks[0], 1)), a, b);
        memset(a, 0, ulm_box_voxels(tile.padded) * sizeof *a);
        memset(b, 0, ulm_box_voxels(tile.padded) * sizeof *b);
    }
}

static double surprise(double share) {
    return share > 0 ? -share * log(share) : 0;
}

/* Over the occupied voxels, and as many empty ones as make up `voxels`. */
static ulm_map_measures measures_over(const comparison *c, double voxels) {
    double shares[2][BINS] = {0}, apart = 0, together = 0;
    for (int i = 0; i < BINS; i++)
        for (int j = 0; j < BINS; j++) {
            const double share = (c->joint[i][j] + (i + j == 0) * (voxels - c->occupied)) / voxels;
            shares[0][i] += share;
            shares[1][j] += share;
            together += surprise(share);
        }
    for (int i = 0; i < BINS; i++)
        apart += surprise(shares[0][i]) + surprise(shares[1][i]);
    const double rmse = sqrt(c->squares / voxels);
    return (ulm_map_measures){1 - c->loss / voxels, 20 * log10(c->peaks[0] / rmse), rmse,
                              2 * (apart - together) / apart};
}

ulm_map_comparison ulm_compare_maps(const ulm_grid *grid, const GArray *reference,
                                    const GArray *test) {
    comparison c = {grid, ulm_cubes_over(grid, ulm_grid_box(grid), EDGE)};
    g_autoptr(GHashTable) first = draw(&c, reference), second = draw(&c, test);
    c.maps[0] = first, c.peaks[0] = peak_of(first);
    c.maps[1] = second, c.peaks[1] = peak_of(second);
    add_tiles(&c);
    double in_both = 0, in_each = 0;
    for (int i = 0; i < BINS; i++)
        for (int j = 0; j < BINS; j++) {
            in_both += c.joint[i][j] * (i > 0 && j > 0);
            in_each += c.joint[i][j] * ((i > 0) + (j > 0));
        }
    const double voxels = (double)ulm_box_voxels(ulm_grid_box(grid));
    return (ulm_map_comparison){2 * in_both / in_each, c.peaks[0], c.occupied / voxels,
                                measures_over(&c, c.occupied), measures_over(&c, voxels)};
}

ulm_grid ulm_grid_within(const ulm_grid *grid, double spans_m[3][2]) {
    ulm_grid part = *grid;
    ULM_EACH_AXIS (k) {
        const double slack = 1e-6, last = grid->size[k] - 1;
        const double low = ceil((spans_m[k][0] - grid->origin_m[k]) / grid->step_m[k] - slack);
        const double high = floor((spans_m[k][1] - grid->origin_m[k]) / grid->step_m[k] + slack);
        if (!(low <= high && low <= last && high >= 0))
            return (ulm_grid){0};
        part.origin_m[k] = ulm_grid_at(grid, k, fmax(low, 0));
        part.size[k] = (int)(fmin(high, last) - fmax(low, 0)) + 1;
    }
    return part;
}

static int by_track(const void *a, const void *b) {
    const ulm_track_row *p = a, *q = b;
    return p->track != q->track ? ULM_ORDER(p->track, q->track) : ULM_ORDER(p->frame, q->frame);
}

GArray *ulm_truth_tracks(const ulm_truth *truth) {
    GArray *tracks = g_array_set_size(ULM_ARRAY(ulm_track_row), truth->rows->len);
    ulm_track_row *rows = ULM_ITEMS(tracks, ulm_track_row);
    for (guint i = 0; i < tracks->len; i++) {
        const ulm_truth_row *real = &g_array_index(truth->rows, ulm_truth_row, i);
        rows[i] = (ulm_track_row){real->bubble, real->frame};
        memcpy(rows[i].position_m, real->position_m, sizeof real->position_m);
    }
    g_array_sort(tracks, by_track);
    int64_t bubble = 0, track = 0;
    for (guint i = 0; i < tracks->len; i++) {
        track += i > 0 && (rows[i].track != bubble || rows[i].frame - 1 > rows[i - 1].frame);
        bubble = rows[i].track;
        rows[i].track = track;
    }
    return tracks;
}
