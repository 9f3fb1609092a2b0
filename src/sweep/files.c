#include "sweep/files.h"

#include "export/output.h"
#include "storage/nifti.h"

#include <string.h>

enum { VERSION = 1, MOST_FRAMES = 1 << 24 };

static ulm_status put_grid(hid_t file, const char *name, const ulm_grid *grid, ulm_error *err) {
    const double size[3] = {grid->size[0], grid->size[1], grid->size[2]};
    ULM_TRY(ulm_h5_set_numbers(file, name, "origin", 3, grid->origin_m, err));
    ULM_TRY(ulm_h5_set_numbers(file, name, "step", 3, grid->step_m, err));
    return ulm_h5_set_numbers(file, name, "size", 3, size, err);
}

static ulm_status get_grid(hid_t file, const char *name, ulm_grid *grid, ulm_error *err) {
    g_auto(ulm_h5) object = H5Oopen(file, name, H5P_DEFAULT);
    double size[3];
    bool sound = ulm_h5_attribute(object, "origin", 3, grid->origin_m) &&
                 ulm_h5_attribute(object, "step", 3, grid->step_m) &&
                 ulm_h5_attribute(object, "size", 3, size);
    for (int k = 0; k < 3 && sound; k++) {
        sound = size[k] >= 1 && size[k] <= INT16_MAX && isfinite(grid->step_m[k]);
        grid->size[k] = sound ? (int)size[k] : 0;
    }
    return sound ? ULM_OK : ulm_refuse(err, "/%s needs the attributes origin, step and size", name);
}

static ulm_status fill(hid_t file, const void *context, ulm_error *err) {
    const ulm_sweep_result *r = context;
    g_autofree double(*matrices)[16] = g_malloc0_n(r->frames, sizeof *matrices);
    for (size_t f = 0; f < r->frames; f++) {
        memcpy(matrices[f], &r->poses[f], sizeof *r->poses);
        matrices[f][15] = 1;
    }
    ULM_TRY(ulm_h5_set_version(file, VERSION, err));
    if (r->settings)
        ULM_TRY(ulm_h5_set_text(file, ".", "settings", r->settings, err));
    ULM_TRY(ulm_h5_put(file, "frame_poses", H5T_NATIVE_DOUBLE, (ulm_h5_shape){3, {r->frames, 4, 4}},
                       matrices, err));
    ULM_TRY(put_grid(file, "frame_poses", &r->image, err));
    if (r->curve)
        ULM_TRY(ulm_h5_put(file, "curve", H5T_NATIVE_DOUBLE,
                           (ulm_h5_shape){2, {r->curve_rows, sizeof *r->curve / sizeof(double)}},
                           r->curve, err));
    if (r->shape.radii_m[0] > 0)
        ULM_TRY(ulm_h5_put(file, "shape", H5T_NATIVE_DOUBLE,
                           (ulm_h5_shape){1, {sizeof r->shape / sizeof(double)}}, &r->shape, err));
    if (!r->volume.values)
        return ULM_OK;
    const int *size = r->volume.grid.size;
    const ulm_h5_shape shape = {3, {(hsize_t)size[2], (hsize_t)size[1], (hsize_t)size[0]}};
    ULM_TRY(ulm_h5_put(file, "volume", H5T_NATIVE_FLOAT, shape, r->volume.values, err));
    ULM_TRY(ulm_h5_put(file, "coverage", H5T_NATIVE_UINT8, shape, r->volume.origin, err));
    return put_grid(file, "volume", &r->volume.grid, err);
}

ulm_status ulm_sweep_save(const char *path, const ulm_sweep_result *result, ulm_error *err) {
    return ulm_h5_save(path, fill, result, err);
}

static ulm_status fill_nifti(FILE *file, const void *context, ulm_error *err) {
    const ulm_sweep_volume *v = context;
    const ulm_nifti1_header header = ulm_nifti_header(&v->grid, 1, "vasculum: a compounded sweep");
    const size_t plane = (size_t)v->grid.size[0] * (size_t)v->grid.size[1];
    g_auto(ulm_deflater) deflater = ulm_deflater_new(true);
    (void)err;
    ulm_write_deflated(&deflater, &header, sizeof header, file);
    for (size_t z = 0; z < (size_t)v->grid.size[2]; z++)
        ulm_write_deflated(&deflater, v->values + z * plane, plane * sizeof *v->values, file);
    return ULM_OK;
}

ulm_status ulm_sweep_save_nifti(const char *path, const ulm_sweep_volume *volume, ulm_error *err) {
    return ulm_write_file(path, fill_nifti, volume, err);
}

char *ulm_sweep_file(const char *file_or_folder) {
    g_autofree char *path = g_file_test(file_or_folder, G_FILE_TEST_IS_DIR)
                                ? g_build_filename(file_or_folder, "sweep.h5", NULL)
                                : g_strdup(file_or_folder);
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ulm_error ignored;
    return ulm_h5_open(path, &file, &ignored) == ULM_OK && ulm_h5_has(file, "frame_poses")
               ? g_steal_pointer(&path)
               : NULL;
}

static ulm_status read_voxels(hid_t file, const char *name, hid_t type, const ulm_grid *grid,
                              void **values, ulm_error *err) {
    const size_t count = ulm_box_voxels(ulm_grid_box(grid));
    g_auto(ulm_h5) dataset = H5Dopen2(file, name, H5P_DEFAULT), space = H5Dget_space(dataset);
    if (H5Sget_simple_extent_npoints(space) == (hssize_t)count)
        *values = g_try_malloc_n(count, H5Tget_size(type));
    if (!*values || H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, *values) < 0)
        return ulm_refuse(err, "cannot read /%s", name);
    return ULM_OK;
}

static ulm_status read_result(hid_t file, ulm_sweep_result *r, ulm_error *err) {
    ULM_TRY(ulm_h5_check_version(file, VERSION, err));
    r->frames = ulm_h5_shape_of(file, "frame_poses").size[0];
    if (r->frames < 2 || r->frames > MOST_FRAMES)
        return ulm_refuse(err, "it holds no sweep's poses");
    g_autofree double *matrices = g_new(double, 16 * r->frames);
    ULM_TRY(ulm_h5_read_numbers(file, "frame_poses", 16 * r->frames, matrices, err));
    ULM_TRY(get_grid(file, "frame_poses", &r->image, err));
    r->poses = g_new(ulm_affine, r->frames);
    for (size_t f = 0; f < r->frames; f++)
        memcpy(&r->poses[f], matrices + 16 * f, sizeof *r->poses);
    if (ulm_h5_has(file, "shape"))
        ULM_TRY(ulm_h5_read_numbers(file, "shape", sizeof r->shape / sizeof(double),
                                    (double *)&r->shape, err));
    if (!ulm_h5_has(file, "volume"))
        return ULM_OK;
    ulm_sweep_volume *v = &r->volume;
    ULM_TRY(get_grid(file, "volume", &v->grid, err));
    ULM_TRY(read_voxels(file, "volume", H5T_NATIVE_FLOAT, &v->grid, (void **)&v->values, err));
    return read_voxels(file, "coverage", H5T_NATIVE_UINT8, &v->grid, (void **)&v->origin, err);
}

ulm_status ulm_sweep_load(const char *path, ulm_sweep_result *result, ulm_error *err) {
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ULM_TRY(ulm_h5_open(path, &file, err));
    return ulm_error_at(read_result(file, result, err), path, err);
}

void ulm_sweep_result_clear(ulm_sweep_result *result) {
    g_free(result->poses);
    g_free(result->curve);
    g_free(result->settings);
    ulm_sweep_volume_clear(&result->volume);
    *result = (ulm_sweep_result){0};
}
