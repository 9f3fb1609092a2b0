#include "sweep/score.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/points.h"
#include "sweep/files.h"

static double miss_at(const ulm_grid *image, const ulm_affine *a, const ulm_affine *b, int which) {
    double at[3], one[3], other[3];
    ulm_sweep_landmark(image, which, at);
    ulm_affine_apply(a, at, one);
    ulm_affine_apply(b, at, other);
    return ulm_distance(one, other);
}

/* The mean errors of the poses, or of each from the one before. */
static void put_errors(json_t *group, const ulm_sweep_result *found, const ulm_sweep_result *truth,
                       bool of_steps) {
    const char *const names[] = {"x_mm", "y_mm", "z_mm", "rx_deg", "ry_deg", "rz_deg"};
    const double count = (double)truth->frames - 1;
    double sums[6] = {0}, corners_m = 0;
    for (size_t f = 1; f < truth->frames; f++) {
        const size_t base = of_steps ? f - 1 : 0;
        const ulm_affine a = ulm_rigid_between(&found->poses[f], &found->poses[base]);
        const ulm_affine b = ulm_rigid_between(&truth->poses[f], &truth->poses[base]);
        double one[6], other[6];
        ulm_rigid_six(&a, one);
        ulm_rigid_six(&b, other);
        for (int k = 0; k < 6; k++)
            sums[k] += k < 3 ? fabs(one[k] - other[k]) * 1e3
                             : fabs(remainder(one[k] - other[k], 2 * M_PI)) * 180 / M_PI;
        for (int corner = 0; corner < 4; corner++)
            corners_m += miss_at(&truth->image, &a, &b, corner) / 4;
    }
    for (int k = 0; k < 6; k++)
        ulm_json_put(group, names[k], sums[k] / count);
    ulm_json_put(group, "frame_error_mm", corners_m * 1e3 / count);
}

static bool holds_voxel(const ulm_sweep_shape *shape, const ulm_grid *grid, size_t index) {
    double at[3];
    ULM_EACH_AXIS (k) {
        at[k] = ulm_grid_at(grid, k, (double)(index % (size_t)grid->size[k]));
        index /= (size_t)grid->size[k];
    }
    return ulm_shape_holds(shape, at);
}

/* Marks the voxels whose neighbourhood is nearer the shape's level than the volume's median. */
static bool *threshold(const ulm_sweep_volume *v, const ulm_sweep_shape *shape) {
    const size_t count = ulm_box_voxels(ulm_grid_box(&v->grid));
    g_autofree float *sums = g_memdup2(v->values, count * sizeof *sums);
    g_autofree float *seen = g_new(float, count);
    g_autofree double *levels = g_new(double, count);
    int reach[3];
    ULM_EACH_AXIS (k)
        reach[k] = (int)CLAMP(round(shape->radii_m[k] / 10 / v->grid.step_m[k]), 1, 100);
    for (size_t i = 0; i < count; i++)
        seen[i] = v->origin[i] != ULM_VOXEL_UNSEEN;
    ulm_sum_around(sums, v->grid.size, reach);
    ulm_sum_around(seen, v->grid.size, reach);
    size_t n = 0;
    for (size_t i = 0; i < count; i++)
        if (v->origin[i] != ULM_VOXEL_UNSEEN)
            levels[n++] = sums[i] / seen[i];
    const double level = ulm_quantile(levels, n, 0.5) * (1 + shape->contrast) / 2;
    bool *marks = g_new(bool, count);
    for (size_t i = 0; i < count; i++)
        marks[i] = v->origin[i] != ULM_VOXEL_UNSEEN &&
                   (sums[i] / seen[i] < level) == (shape->contrast < 1);
    return marks;
}

/* The reconstructed shape is whatever marked voxels connect to the true one. */
static double dice_of(const ulm_sweep_volume *v, const ulm_sweep_shape *shape) {
    const size_t count = ulm_box_voxels(ulm_grid_box(&v->grid));
    g_autofree bool *marks = threshold(v, shape);
    g_autoptr(GArray) found = ULM_ARRAY(size_t);
    for (size_t i = 0; i < count; i++)
        if (marks[i] && holds_voxel(shape, &v->grid, i)) {
            marks[i] = false;
            g_array_append_val(found, i);
        }
    const double shared = found->len;
    double whole = 4 * M_PI / 3;
    ULM_EACH_AXIS (k)
        whole *= shape->radii_m[k] / v->grid.step_m[k];
    for (guint next = 0; next < found->len; next++) {
        const size_t at = g_array_index(found, size_t, next);
        size_t stride = 1;
        ULM_EACH_AXIS (k) {
            const size_t size = (size_t)v->grid.size[k], place = at / stride % size;
            const size_t sides[2] = {place > 0 ? at - stride : at,
                                     place + 1 < size ? at + stride : at};
            for (int side = 0; side < 2; side++) {
                g_array_append_vals(found, &sides[side], marks[sides[side]]);
                marks[sides[side]] = false;
            }
            stride *= size;
        }
    }
    return 2 * shared / (found->len + whole);
}

ulm_status ulm_score_sweep(const char *path, const char *truth_path, char **json, ulm_error *err) {
    g_auto(ulm_sweep_result) found = {0}, truth = {0};
    g_autofree char *other = ulm_sweep_file(truth_path);
    ULM_TRY(ulm_sweep_load(path, &found, err));
    ULM_TRY(ulm_sweep_load(other ? other : truth_path, &truth, err));
    if (found.frames != truth.frames)
        return ulm_refuse(err, "%s has %zu frames, but %s has %zu", path, found.frames, truth_path,
                          truth.frames);
    g_autoptr(json_t) all = json_object();
    const double length_m = ulm_sweep_length(&truth.image, truth.poses, truth.frames);
    double drift_m = 0, most_m = 0;
    for (size_t f = 0; f < truth.frames; f++) {
        drift_m = miss_at(&truth.image, &found.poses[f], &truth.poses[f], ULM_SWEEP_CENTRE);
        most_m = fmax(most_m, drift_m);
    }
    ulm_json_put(all, "length_mm", length_m * 1e3);
    ulm_json_put(all, "final_drift_mm", drift_m * 1e3);
    ulm_json_put(all, "final_drift_rate", drift_m / length_m);
    ulm_json_put(all, "largest_drift_mm", most_m * 1e3);
    if (found.volume.values && truth.shape.radii_m[0] > 0)
        ulm_json_put(all, "dice", dice_of(&found.volume, &truth.shape));
    put_errors(ulm_json_group(all, "from_first_frame"), &found, &truth, false);
    put_errors(ulm_json_group(all, "from_frame_before"), &found, &truth, true);
    *json = json_dumps(all, JSON_INDENT(2) | JSON_REAL_PRECISION(4));
    return ULM_OK;
}
