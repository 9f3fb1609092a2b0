#include "formats/truth.h"

#include "formats/tables.h"

enum { VERSION = 1 };

static const ulm_column columns[] = {
    {"frame", ULM_COLUMN_INT64, 1, offsetof(ulm_truth_row, frame), NULL, false},
    {"bubble", ULM_COLUMN_INT64, 1, offsetof(ulm_truth_row, bubble), NULL, false},
    {"position", ULM_COLUMN_FLOAT64, 3, offsetof(ulm_truth_row, position_m), "m", false},
    {"velocity", ULM_COLUMN_FLOAT64, 3, offsetof(ulm_truth_row, velocity_m_s), "m/s", false},
    {"strength", ULM_COLUMN_FLOAT64, 1, offsetof(ulm_truth_row, strength), NULL, true},
};
static const ulm_table table = {columns, G_N_ELEMENTS(columns), sizeof(ulm_truth_row)};

static ulm_status fill(hid_t file, const void *context, ulm_error *err) {
    const ulm_truth *truth = context;
    ULM_TRY(ulm_h5_set_version(file, VERSION, err));
    ULM_TRY(ulm_h5_set_numbers(file, ".", "wavelength", 1, &truth->wavelength_m, err));
    ULM_TRY(ulm_h5_set_numbers(file, ".", "frame_rate", 1, &truth->frame_rate_hz, err));
    ULM_TRY(ulm_h5_set_numbers(file, ".", "step", 1, &truth->step_m, err));
    ULM_TRY(
        ulm_h5_set(file, ".", "frames", H5T_NATIVE_INT, (ulm_h5_shape){0}, &truth->frames, err));
    ULM_TRY(ulm_h5_set(file, ".", "region", H5T_NATIVE_DOUBLE, (ulm_h5_shape){2, {3, 2}},
                       truth->region_m, err));
    if (truth->wires_m.count > 0)
        ULM_TRY(ulm_h5_put(file, "wires", H5T_NATIVE_DOUBLE,
                           (ulm_h5_shape){2, {truth->wires_m.count, 3}}, truth->wires_m.values,
                           err));
    if (truth->cysts_m.count > 0)
        ULM_TRY(ulm_h5_put(file, "cysts", H5T_NATIVE_DOUBLE,
                           (ulm_h5_shape){2, {truth->cysts_m.count, 4}}, truth->cysts_m.values,
                           err));
    return ulm_table_put(file, &table, truth->rows, err);
}

ulm_status ulm_truth_save(const char *path, const ulm_truth *truth, ulm_error *err) {
    return ulm_h5_save(path, fill, truth, err);
}

bool ulm_is_truth(hid_t file) {
    return ulm_h5_has(file, "bubble");
}

ulm_status ulm_truth_read_header(hid_t file, ulm_truth *truth, ulm_error *err) {
    ULM_TRY(ulm_h5_check_version(file, VERSION, err));
    if (!ulm_h5_attribute(file, "wavelength", 1, &truth->wavelength_m) ||
        !ulm_h5_attribute(file, "region", 6, (double *)truth->region_m) ||
        !(truth->wavelength_m > 0))
        return ulm_refuse(err, "not a truth file: it has no wavelength or no region");
    return ULM_OK;
}

ulm_status ulm_truth_load(const char *path, ulm_truth *truth, ulm_error *err) {
    *truth = (ulm_truth){.rows = ULM_ARRAY(ulm_truth_row)};
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ULM_TRY(ulm_h5_open(path, &file, err));
    ULM_TRY(ulm_error_at(ulm_truth_read_header(file, truth, err), path, err));
    return ulm_error_at(ulm_table_read(file, &table, truth->rows, err), path, err);
}
