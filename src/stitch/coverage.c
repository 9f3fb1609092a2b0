#include "stitch/coverage.h"

#include "stitch/rigid.h"

static const double rounding = 1e-4; /* of a voxel: lattices that coincide must stay so */

void ulm_span_of(const ulm_grid *grid, double span_m[3][2]) {
    ULM_EACH_AXIS (k) {
        const double half = grid->size[k] > 1 ? 0.5 : 0;
        span_m[k][0] = ulm_grid_at(grid, k, -half);
        span_m[k][1] = ulm_grid_at(grid, k, grid->size[k] - 1 + half);
    }
}

ulm_box ulm_voxels_covering(const ulm_grid *grid, const double span_m[3][2],
                            const ulm_affine *pose) {
    ulm_box box;
    ULM_EACH_AXIS (k) {
        double ends[2];
        for (int end = 0; end < 2; end++) {
            double at_m = pose->rows[k][3];
            ULM_EACH_AXIS (j)
                at_m += pose->rows[k][j] * span_m[j][(pose->rows[k][j] > 0) == end];
            const double index = (at_m - grid->origin_m[k]) / grid->step_m[k];
            ends[end] = round(CLAMP(index, -1e8, 1e8) + (end ? -rounding : rounding));
        }
        box.low[k] = (int)fmin(ends[0], ends[1]);
        box.size[k] = (int)fabs(ends[1] - ends[0]) + 1;
    }
    return box;
}

void ulm_grid_extend(ulm_grid *grid, ulm_box box) {
    ULM_EACH_AXIS (k) {
        const int low = MIN(box.low[k], 0);
        grid->size[k] = MAX(grid->size[k], box.low[k] + box.size[k]) - low;
        grid->origin_m[k] = ulm_grid_at(grid, k, low);
    }
}

ulm_footprint ulm_footprint_of(const ulm_grid *grid, const double span_m[3][2],
                               const ulm_affine *pose) {
    ulm_affine lattice = {0};
    ULM_EACH_AXIS (k) {
        lattice.rows[k][k] = grid->step_m[k];
        lattice.rows[k][3] = grid->origin_m[k];
    }
    ulm_footprint f = {ulm_rigid_between(&lattice, pose)};
    ULM_EACH_AXIS (k) {
        double half_m = 0; /* of a voxel */
        ULM_EACH_AXIS (j)
            half_m += fabs(f.from_voxels.rows[k][j]) / 2;
        half_m *= span_m[k][0] < span_m[k][1] ? 1 - rounding : 1 + rounding;
        f.span_m[k][0] = span_m[k][0] - half_m;
        f.span_m[k][1] = span_m[k][1] + half_m;
    }
    return f;
}

double ulm_footprint_gap_m(const ulm_footprint *f, const double voxel[3], double at_m[3]) {
    double gap_m = -INFINITY;
    ulm_affine_apply(&f->from_voxels, voxel, at_m);
    ULM_EACH_AXIS (k)
        gap_m = MAX(gap_m, MAX(f->span_m[k][0] - at_m[k], at_m[k] - f->span_m[k][1]));
    return gap_m;
}

ulm_coverage ulm_coverage_new(const ulm_grid *grid, const ulm_position *positions, size_t count) {
    const ulm_coverage c = {count, positions, g_new(ulm_footprint, count),
                            ULM_BRICK_EDGE / 2.0 * ulm_length(grid->step_m)};
    for (size_t p = 0; p < count; p++)
        c.footprints[p] = ulm_footprint_of(grid, positions[p].span_m, &positions[p].pose);
    return c;
}

void ulm_coverage_clear(ulm_coverage *coverage) {
    g_clear_pointer(&coverage->footprints, g_free);
}

/* A track may run a little past its own map. Such a voxel has the time of the nearest position. */
static double seconds_at(const ulm_coverage *c, const GArray *near, const double voxel[3]) {
    double seconds = 0, nearest_s = 0, least_m = INFINITY, at_m[3];
    for (guint i = 0; i < near->len; i++) {
        const size_t p = g_array_index(near, size_t, i);
        const double gap_m = ulm_footprint_gap_m(&c->footprints[p], voxel, at_m);
        seconds += gap_m <= 0 ? c->positions[p].seconds : 0;
        nearest_s = gap_m < least_m ? c->positions[p].seconds : nearest_s;
        least_m = MIN(least_m, gap_m);
    }
    return seconds > 0 ? seconds : nearest_s;
}

void ulm_brick_rates(const void *coverage, const ulm_brick *brick,
                     float rates_hz[ULM_BRICK_VOXELS]) {
    const ulm_coverage *c = coverage;
    g_autoptr(GArray) near = ULM_ARRAY(size_t);
    double centre[3], at_m[3], least_m = INFINITY;
    ULM_EACH_AXIS (k)
        centre[k] = brick->low[k] + (ULM_BRICK_EDGE - 1) / 2.0;
    for (size_t p = 0; p < c->count; p++) {
        const double gap_m = ulm_footprint_gap_m(&c->footprints[p], centre, at_m);
        if (c->positions[p].seconds > 0 && gap_m <= fmax(least_m, 0) + 2 * c->brick_radius_m) {
            g_array_append_val(near, p);
            least_m = fmin(least_m, gap_m);
        }
    }
    const ulm_box box = {{brick->low[0], brick->low[1], brick->low[2]},
                         {ULM_BRICK_EDGE, ULM_BRICK_EDGE, ULM_BRICK_EDGE}};
    ULM_EACH_ROW (box, y, z)
        for (int x = box.low[0]; x < box.low[0] + ULM_BRICK_EDGE; x++) {
            const size_t v = ulm_box_index(box, x, y, z);
            const double seconds = brick->density[v] ? seconds_at(c, near, (double[]){x, y, z}) : 0;
            rates_hz[v] = seconds > 0 ? (float)(brick->density[v] / seconds) : 0;
        }
}
