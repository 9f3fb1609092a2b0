#include "analysis/quality.h"
#include "base/json.h"
#include "parallel/world.h"

enum { SAMPLES_PER_VOXEL = 4, MOST_SAMPLES = 4096 };

/* Interpolated linearly. NaN outside the map. */
static double density_at(const ulm_grid *grid, hid_t dataset, const double position_m[3]) {
    hsize_t start[3], count[3];
    double beyond[3], corners[8], density = 0;
    ULM_EACH_AXIS (k) {
        const double at = (position_m[k] - grid->origin_m[k]) / grid->step_m[k];
        if (grid->size[k] > 1 && (at < -0.5 || at > grid->size[k] - 0.5))
            return NAN;
        const double inside = CLAMP(at, 0, grid->size[k] - 1);
        start[2 - k] = (hsize_t)inside;
        beyond[2 - k] = inside - floor(inside);
        count[2 - k] = beyond[2 - k] > 0 ? 2 : 1;
    }
    if (ulm_h5_read_box(dataset, H5T_NATIVE_DOUBLE, start, count, corners) < 0)
        return NAN;
    for (hsize_t corner = 0; corner < count[0] * count[1] * count[2]; corner++) {
        double weight = 1;
        for (hsize_t k = 3, rest = corner; k-- > 0; rest /= count[k])
            weight *= rest % count[k] ? beyond[k] : 1 - beyond[k];
        density += weight * corners[corner];
    }
    return density;
}

static ulm_status measure_line(const ulm_track_source *source, const double ends_m[6],
                               json_t *found, ulm_error *err) {
    const double length_m = ulm_distance(ends_m, ends_m + 3);
    const ptrdiff_t count =
        1 + (ptrdiff_t)fmin(ceil(SAMPLES_PER_VOXEL * length_m / source->map_grid.step_m[ULM_Z]),
                            MOST_SAMPLES);
    const double spacing_um = 1e6 * length_m / (double)(count - 1);
    g_auto(ulm_h5) dataset = H5Dopen2(source->file, "maps/density", H5P_DEFAULT);
    g_autofree float *profile = g_new0(float, (size_t)count);
    ptrdiff_t peak = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        double position_m[3];
        ULM_EACH_AXIS (k)
            position_m[k] =
                ends_m[k] + (ends_m[3 + k] - ends_m[k]) * (double)i / (double)(count - 1);
        profile[i] = count > 1 ? (float)density_at(&source->map_grid, dataset, position_m) : NAN;
        if (isnan(profile[i]))
            return ulm_refuse(err, "width.lines_mm: a line has no length, or leaves the map; "
                                   "each is [x, y, z, x, y, z]");
        peak = profile[i] > profile[peak] ? i : peak;
    }
    ulm_json_put(found, "fwhm_um",
                 spacing_um * (ulm_distance_to_half(profile + peak, -1, peak) +
                               ulm_distance_to_half(profile + peak, 1, count - 1 - peak)));
    for (ptrdiff_t i = 0; i < count; i++) {
        ulm_json_append(found, "distance_um", (double)i * spacing_um);
        ulm_json_append(found, "density", profile[i]);
    }
    return ULM_OK;
}

ulm_status ulm_find_widths(const ulm_track_source *source, const ulm_rows *lines_m,
                           json_t *findings, ulm_error *err) {
    g_autoptr(json_t) widths = json_array();
    ulm_status status = ULM_OK;
    for (size_t i = 0; ulm_rank(source->comm) == 0 && i < lines_m->count && status == ULM_OK; i++) {
        json_array_append_new(widths, json_object());
        status = measure_line(source, lines_m->values + 6 * i, json_array_get(widths, i), err);
    }
    if (lines_m->count > 0)
        json_object_set(findings, "widths", widths);
    return ulm_agree(source->comm, status, err);
}
