#include "compare/similarity.h"

#include "base/memory.h"

enum { EDGE = ULM_MAP_TILE_EDGE, REACH = ULM_WINDOW_REACH };

/* A window's means of a, b, a^2 + b^2 and (a - b)^2. With the last, equal maps give exactly 0. */
typedef float moments __attribute__((vector_size(4 * sizeof(float))));

/* Along x. It is 0 outside first to end - 1. */
typedef struct {
    moments at[EDGE];
    int first, end;
} line;

struct ulm_windows {
    line plane[EDGE], cube[EDGE * EDGE];
    float weights[3][REACH + 1];
    float losses[ULM_MAP_TILE_VOXELS];
};

ulm_box ulm_cubes_over(const ulm_grid *grid, ulm_box part, int edge) {
    ulm_box cubes = ulm_box_overlap(part, ulm_grid_box(grid));
    ULM_EACH_AXIS (k) {
        const int end = (cubes.low[k] + cubes.size[k] + edge - 1) / edge;
        cubes.low[k] /= edge;
        cubes.size[k] = end - cubes.low[k];
    }
    return cubes;
}

ulm_map_tile ulm_tile_at(const ulm_grid *grid, size_t index) {
    const ulm_box tiles = ulm_all_tiles(grid), all = ulm_grid_box(grid);
    ulm_box core = {.size = {EDGE, EDGE, EDGE}};
    ULM_EACH_AXIS (k) {
        core.low[k] = EDGE * (int)(index % (size_t)tiles.size[k]);
        index /= (size_t)tiles.size[k];
    }
    return (ulm_map_tile){ulm_box_overlap(core, all),
                          ulm_box_overlap(ulm_box_grow(core, (int[]){REACH, REACH, REACH}), all)};
}

ulm_windows *ulm_windows_new(const ulm_grid *grid) {
    ulm_windows *w = ULM_BUFFER(ulm_windows, 1);
    double bell[REACH + 1], sum = -1;
    for (int i = 0; i <= REACH; i++) {
        bell[i] = exp(-ulm_square(i / 1.5) / 2);
        sum += 2 * bell[i];
    }
    ULM_EACH_AXIS (k)
        for (int i = 0; i <= REACH; i++)
            w->weights[k][i] = (float)(grid->size[k] > 1 ? bell[i] / sum : i == 0);
    return w;
}

static void widen(line *l, int first, int end) {
    l->first = l->end > 0 ? MIN(l->first, first) : first;
    l->end = MAX(l->end, end);
}

static void clear(line *l) {
    for (int x = l->first; x < l->end; x++)
        l->at[x] = (moments){0};
    l->first = l->end = 0;
}

/* Adds a line at `place` to those of the `count` whose windows reach it, and clears it. */
static void spread(line *from, int place, const float *weights, line *to, int count, int stride) {
    const int first = from->first, end = from->end;
    for (int i = MAX(place - REACH, 0); end > 0 && i < MIN(place + REACH + 1, count); i++) {
        line *into = to + (ptrdiff_t)i * stride;
        const float weight = weights[ABS(i - place)];
        for (int x = first; x < end; x++)
            into->at[x] += weight * from->at[x];
        widen(into, first, end);
    }
    clear(from);
}

static void filter_row(const ulm_map_tile *tile, const float *a, const float *b,
                       const float *weights, line *row) {
    for (int i = 0; i < tile->padded.size[0]; i++) {
        if (a[i] + b[i] == 0)
            continue;
        const moments own = {a[i], b[i], a[i] * a[i] + b[i] * b[i], (a[i] - b[i]) * (a[i] - b[i])};
        const int place = tile->padded.low[0] + i - tile->core.low[0];
        const int first = MAX(place - REACH, 0), end = MIN(place + REACH + 1, tile->core.size[0]);
        for (int x = first; x < end; x++)
            row->at[x] += weights[ABS(x - place)] * own;
        widen(row, first, end);
    }
}

static float loss_of(moments m, float range) {
    const float gap = (m[0] - m[1]) * (m[0] - m[1]), means = m[0] * m[0] + m[1] * m[1];
    const float luminance = gap / (means + 1e-4F * range * range);
    const float structure = MAX(m[3] - gap, 0) / (MAX(m[2] - means, 0) + 9e-4F * range * range);
    return m[0] + m[1] > 0 ? luminance + (1 - luminance) * structure : -1;
}

const float *ulm_dissimilarity(ulm_windows *w, const ulm_map_tile *tile, const float *reference,
                               const float *test, double range) {
    const ulm_box core = tile->core, padded = tile->padded;
    line row = {0};
    for (int z = padded.low[2]; z < padded.low[2] + padded.size[2]; z++) {
        for (int y = padded.low[1]; y < padded.low[1] + padded.size[1]; y++) {
            const size_t start = ulm_box_index(padded, padded.low[0], y, z);
            filter_row(tile, reference + start, test + start, w->weights[0], &row);
            spread(&row, y - core.low[1], w->weights[1], w->plane, core.size[1], 1);
        }
        for (int y = 0; y < core.size[1]; y++)
            spread(&w->plane[y], z - core.low[2], w->weights[2], w->cube + y, core.size[2], EDGE);
    }
    float *loss = w->losses;
    ULM_EACH_ROW (core, y, z) {
        line *l = &w->cube[(z - core.low[2]) * EDGE + y - core.low[1]];
        for (int x = 0; x < core.size[0]; x++)
            loss[x] = -1;
        for (int x = l->first; x < l->end; x++)
            loss[x] = loss_of(l->at[x], (float)range);
        loss += core.size[0];
        clear(l);
    }
    return w->losses;
}
