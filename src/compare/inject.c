#include "compare/inject.h"

#include "base/memory.h"
#include "base/random.h"

#include <string.h>

typedef float padded_map[ULM_PADDED_VOXELS];

struct ulm_injector {
    const ulm_grid *grid;
    const ulm_density *density;
    const ulm_sensitivity_options *options;
    ulm_windows *windows;
    ulm_map_tile tile;
    uint8_t zones[ULM_MAP_TILE_VOXELS];
    padded_map kept[ULM_MOST_RATE_STEPS + 1], added[ULM_MOST_RATE_STEPS + 1]; /* at each step */
    padded_map test;
};

ulm_injector *ulm_injector_new(const ulm_grid *grid, const ulm_density *density,
                               const ulm_sensitivity_options *options) {
    ulm_injector *in = ULM_BUFFER(ulm_injector, 1);
    in->grid = grid;
    in->density = density;
    in->options = options;
    in->windows = ulm_windows_new(grid);
    return in;
}

void ulm_injector_free(ulm_injector *injector) {
    g_free(injector->windows);
    g_free(injector);
}

static void draw_point(const ulm_injector *in, const float at[3], float *map) {
    enum { WIDTH = 2 * ULM_POINT_REACH + 1 };
    ulm_box spot = {.size = {WIDTH, WIDTH, WIDTH}};
    ULM_EACH_AXIS (k)
        spot.low[k] = (int)floorf(at[k] + 0.5F) - ULM_POINT_REACH;
    spot = ulm_box_overlap(spot, in->tile.padded);
    float bells[3][WIDTH] = {0};
    ULM_EACH_AXIS (k)
        for (int i = 0; i < spot.size[k]; i++) {
            const float off = in->grid->size[k] > 1 ? (float)(spot.low[k] + i) - at[k] : 0;
            bells[k][i] = expf(-off * off / 2);
        }
    ULM_EACH_ROW (spot, y, z) {
        float *row = map + ulm_box_index(in->tile.padded, spot.low[0], y, z);
        const float height = bells[1][y - spot.low[1]] * bells[2][z - spot.low[2]];
        for (int x = 0; x < spot.size[0]; x++)
            row[x] += height * bells[0][x];
    }
}

static void clear_maps(const ulm_injector *in, padded_map *maps) {
    for (int step = 0; step <= in->options->steps; step++)
        memset(maps[step], 0, ulm_box_voxels(in->tile.padded) * sizeof **maps);
}

static void add_maps(const ulm_injector *in, const float *a, const float *b, float *sum) {
    for (size_t i = 0, count = ulm_box_voxels(in->tile.padded); i < count; i++)
        sum[i] = a[i] + b[i];
}

void ulm_injector_draw(ulm_injector *in, ulm_map_tile tile, const ulm_tile_point *points,
                       size_t count, double peaks[ULM_ZONES]) {
    in->tile = tile;
    clear_maps(in, in->kept);
    for (size_t i = 0; i < count; i++)
        draw_point(in, points[i].at, in->kept[points[i].lasts]);
    for (int step = in->options->steps; step > 0; step--)
        add_maps(in, in->kept[step - 1], in->kept[step], in->kept[step - 1]);
    uint8_t *zone = in->zones;
    ULM_EACH_ROW (tile.core, y, z)
        for (int x = tile.core.low[0]; x < tile.core.low[0] + tile.core.size[0]; x++, zone++) {
            const double height = in->kept[0][ulm_box_index(tile.padded, x, y, z)];
            *zone = in->density->zones[ulm_density_cell_at(in->density, x, y, z)];
            peaks[*zone] = MAX(peaks[*zone], height);
            peaks[ULM_FIELD] = MAX(peaks[ULM_FIELD], height);
        }
}

/* A cell draws its own false points, so they are the same in every tile that they reach. */
static void draw_false_in_cell(ulm_injector *in, const int at[3], bool by_zone) {
    const ulm_density *d = in->density;
    const size_t index = ulm_box_index(d->cells, at[0], at[1], at[2]);
    const ulm_zone zone = by_zone ? d->zones[index] : ULM_FIELD;
    if (by_zone && zone == ULM_FIELD)
        return;
    const ulm_box cell = ulm_density_cell(d, in->grid, at[0], at[1], at[2]);
    const double expected =
        in->options->most_errors * d->points[zone] / d->voxels[zone] * (double)ulm_box_voxels(cell);
    ulm_random random = ulm_random_stream((uint64_t)in->options->seed, 4 * index + 2 + by_zone);
    for (size_t left = (size_t)(expected + ulm_uniform(&random, 0, 1)); left > 0; left--) {
        float point[3];
        ULM_EACH_AXIS (k)
            point[k] = (float)(cell.low[k] - 0.5 + ulm_uniform(&random, 0, cell.size[k]));
        draw_point(in, point, in->added[1 + ulm_random_bits(&random) % (size_t)in->options->steps]);
    }
}

/* Evenly over the field; or evenly over each zone, at the rate of its own points. */
static void draw_false_points(ulm_injector *in, bool by_zone) {
    const int reach[3] = {ULM_POINT_REACH + 1, ULM_POINT_REACH + 1, ULM_POINT_REACH + 1};
    const ulm_box cells =
        ulm_cubes_over(in->grid, ulm_box_grow(in->tile.padded, reach), in->density->edge);
    clear_maps(in, in->added);
    ULM_EACH_ROW (cells, y, z)
        for (int x = cells.low[0]; x < cells.low[0] + cells.size[0]; x++)
            draw_false_in_cell(in, (int[]){x, y, z}, by_zone);
    for (int step = 2; step <= in->options->steps; step++)
        add_maps(in, in->added[step - 1], in->added[step], in->added[step]);
}

typedef struct {
    double vessel_voxels, loss, vessel_loss, squares;
} sums;

/* Here the field is only what lies in no other zone. */
static void sum_by_zone(const ulm_injector *in, const float *losses, sums by_zone[ULM_ZONES]) {
    const ulm_box core = in->tile.core;
    const uint8_t *zone = in->zones;
    ULM_EACH_ROW (core, y, z) {
        size_t i = ulm_box_index(in->tile.padded, core.low[0], y, z);
        for (int x = 0; x < core.size[0]; x++, i++, zone++, losses++) {
            if (*losses < 0)
                continue;
            sums *s = &by_zone[*zone];
            s->loss += *losses;
            s->squares += ulm_square(in->test[i] - in->kept[0][i]);
            if (in->kept[0][i] >= 0.1F) {
                s->vessel_voxels++;
                s->vessel_loss += *losses;
            }
        }
    }
}

static void measure_at(ulm_injector *in, ulm_error_kind kind, int step, bool by_zone, double range,
                       ulm_damage *damage) {
    add_maps(in, in->kept[kind == ULM_FALSE_POINTS ? 0 : step],
             in->added[kind == ULM_MISSES ? 0 : step], in->test);
    sums found[ULM_ZONES] = {0};
    sum_by_zone(in, ulm_dissimilarity(in->windows, &in->tile, in->kept[0], in->test, range), found);
    /* Misses alone are the same for the field and for the zones. */
    for (ulm_zone to = 0; to < ULM_ZONES; to++)
        for (ulm_zone from = 0; from < ULM_ZONES; from++) {
            if (to == ULM_FIELD ? by_zone : from != to || !(by_zone || kind == ULM_MISSES))
                continue;
            damage->at[kind][step][to].loss += found[from].loss;
            damage->at[kind][step][to].vessel_loss += found[from].vessel_loss;
            damage->at[kind][step][to].squares += found[from].squares;
            if (kind == ULM_MISSES && step == 1)
                damage->vessel_voxels[to] += found[from].vessel_voxels;
        }
}

ulm_damage ulm_injector_measure(ulm_injector *in, double range) {
    ulm_damage damage = {0};
    const size_t voxels = ulm_box_voxels(in->tile.core);
    for (size_t i = 0; i < voxels; i++)
        damage.voxels[in->zones[i]]++;
    damage.voxels[ULM_FIELD] = (double)voxels;
    for (int by_zone = 0; by_zone <= (damage.voxels[ULM_DENSE] + damage.voxels[ULM_SPARSE] > 0);
         by_zone++) {
        draw_false_points(in, by_zone);
        for (int step = 1; step <= in->options->steps; step++)
            for (ulm_error_kind kind = 0; kind < ULM_ERROR_KINDS; kind++)
                if (!by_zone || kind != ULM_MISSES)
                    measure_at(in, kind, step, by_zone, range, &damage);
    }
    return damage;
}
