#include "compare/density.h"

#include "base/points.h"
#include "compare/similarity.h"

enum { MOST_CELLS = 1 << 22 };

/* Scott's rule, for points that are spread over the field. */
static double usual_bandwidth(const ulm_grid *grid, size_t points) {
    double volume = 1, axes = 0;
    ULM_EACH_AXIS (k) {
        volume *= grid->size[k] > 1 ? grid->size[k] * grid->step_m[k] / sqrt(12) : 1;
        axes += grid->size[k] > 1;
    }
    return axes > 0 ? pow(volume, 1 / axes) * pow((double)points, -1 / (axes + 4))
                    : grid->step_m[0];
}

ulm_density ulm_density_new(const ulm_grid *grid, double bandwidth_m, size_t points) {
    ulm_density d = {isnan(bandwidth_m) ? usual_bandwidth(grid, points) : bandwidth_m};
    d.edge = (int)fmax(d.bandwidth_m / grid->step_m[0] / 2, 1) - 1;
    do
        d.cells = ulm_cubes_over(grid, ulm_grid_box(grid), ++d.edge);
    while (ulm_box_voxels(d.cells) > MOST_CELLS);
    d.counts = g_new0(double, ulm_box_voxels(d.cells));
    d.zones = g_new0(uint8_t, ulm_box_voxels(d.cells));
    return d;
}

void ulm_density_clear(ulm_density *density) {
    g_free(density->counts);
    g_free(density->zones);
    *density = (ulm_density){0};
}

ulm_box ulm_density_cell(const ulm_density *d, const ulm_grid *grid, int x, int y, int z) {
    const ulm_box cell = {{x * d->edge, y * d->edge, z * d->edge}, {d->edge, d->edge, d->edge}};
    return ulm_box_overlap(cell, ulm_grid_box(grid));
}

static double *estimate(const ulm_density *d, const ulm_grid *grid) {
    const size_t count = ulm_box_voxels(d->cells);
    double *values = g_memdup2(d->counts, count * sizeof *values);
    size_t stride = 1;
    ULM_EACH_AXIS (k) {
        const double sigma = d->bandwidth_m / (d->edge * grid->step_m[k]);
        const int length = d->cells.size[k], reach = (int)ceil(4 * sigma);
        g_autofree double *from = values;
        values = g_new0(double, count);
        for (int shift = -reach; shift <= reach; shift++) {
            const double weight = exp(-ulm_square(shift / sigma) / 2);
            const size_t skipped = (size_t)MIN(ABS(shift), length) * stride;
            const size_t slab = (size_t)length * stride;
            for (size_t start = 0; start < count; start += slab)
                for (size_t i = start; i < start + slab - skipped; i++)
                    values[i + (shift > 0 ? skipped : 0)] +=
                        weight * from[i + (shift > 0 ? 0 : skipped)];
        }
        stride *= (size_t)length;
    }
    return values;
}

static int densest_first(const void *a, const void *b, void *values) {
    const uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
    const int order = ULM_ORDER(((double *)values)[j], ((double *)values)[i]);
    return order ? order : ULM_ORDER(i, j);
}

void ulm_density_split(ulm_density *d, const ulm_grid *grid, double dense_share) {
    const size_t count = ulm_box_voxels(d->cells);
    g_autofree double *values = estimate(d, grid);
    g_autofree uint32_t *order = g_new(uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        order[i] = (uint32_t)i;
        d->points[ULM_FIELD] += d->counts[i];
    }
    qsort_r(order, count, sizeof *order, densest_first, values);
    const double all = d->points[ULM_FIELD];
    double taken = 0;
    for (size_t i = 0; i < count && taken < 0.99 * all; i++) {
        const ulm_zone zone = taken < dense_share * all ? ULM_DENSE : ULM_SPARSE;
        d->zones[order[i]] = (uint8_t)zone;
        d->points[zone] += d->counts[order[i]];
        taken += d->counts[order[i]];
    }
    ULM_EACH_ROW (d->cells, y, z)
        for (int x = 0; x < d->cells.size[0]; x++)
            d->voxels[d->zones[ulm_box_index(d->cells, x, y, z)]] +=
                (double)ulm_box_voxels(ulm_density_cell(d, grid, x, y, z));
    d->voxels[ULM_FIELD] = (double)ulm_box_voxels(ulm_grid_box(grid));
}
