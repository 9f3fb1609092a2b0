#include "network/weights.h"

#include "storage/h5.h"

enum { VERSION = 1 };

void ulm_weights_clear(ulm_weights *w) {
    g_free(w->parameters);
    g_free(w->moments);
    g_free(w->recipe);
    *w = (ulm_weights){0};
}

char *ulm_weights_digest(const ulm_weights *w) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    const gssize bytes = (gssize)(w->count * sizeof(float));
    g_checksum_update(sum, (const guchar *)w->parameters, bytes);
    if (w->moments)
        g_checksum_update(sum, (const guchar *)w->moments, 2 * bytes);
    g_checksum_update(sum, (const guchar *)&w->steps, sizeof w->steps);
    g_checksum_update(sum, (const guchar *)w->widths, sizeof w->widths);
    return g_strdup(g_checksum_get_string(sum));
}

static ulm_status fill(hid_t file, const void *context, ulm_error *err) {
    const ulm_weights *w = context;
    g_autofree char *digest = ulm_weights_digest(w);
    ULM_TRY(ulm_h5_set_version(file, VERSION, err));
    ULM_TRY(ulm_h5_set_text(file, ".", "sha256", digest, err));
    ULM_TRY(ulm_h5_set_text(file, ".", "recipe", w->recipe, err));
    ULM_TRY(ulm_h5_set_numbers(file, ".", "steps", 1, &w->steps, err));
    ULM_TRY(ulm_h5_set_numbers(file, ".", "widths", 6, (const double *)w->widths, err));
    if (w->moments)
        ULM_TRY(ulm_h5_put(file, "moments", H5T_NATIVE_FLOAT, (ulm_h5_shape){1, {2 * w->count}},
                           w->moments, err));
    return ulm_h5_put(file, "parameters", H5T_NATIVE_FLOAT, (ulm_h5_shape){1, {w->count}},
                      w->parameters, err);
}

ulm_status ulm_weights_save(const char *path, const ulm_weights *weights, ulm_error *err) {
    return ulm_h5_save(path, fill, weights, err);
}

static ulm_status read_floats(hid_t file, const char *name, size_t count, float **floats,
                              ulm_error *err) {
    g_autofree double *numbers = g_new(double, count);
    ULM_TRY(ulm_h5_read_numbers(file, name, count, numbers, err));
    *floats = g_new(float, count);
    for (size_t i = 0; i < count; i++)
        (*floats)[i] = (float)numbers[i];
    return ULM_OK;
}

static ulm_status read_weights(hid_t file, ulm_weights *w, ulm_error *err) {
    g_autofree char *stated = ulm_h5_text(file, "sha256");
    w->recipe = ulm_h5_text(file, "recipe");
    if (!stated || !w->recipe || !ulm_h5_attribute(file, "steps", 1, &w->steps) ||
        !ulm_h5_attribute(file, "widths", 6, (double *)w->widths))
        return ulm_refuse(err, "damaged, or not weights from 'vasculum train'");
    ULM_TRY(ulm_h5_check_version(file, VERSION, err));
    ULM_TRY(read_floats(file, "parameters", w->count, &w->parameters, err));
    if (ulm_h5_has(file, "moments"))
        ULM_TRY(read_floats(file, "moments", 2 * w->count, &w->moments, err));
    g_autofree char *found = ulm_weights_digest(w);
    return g_str_equal(found, stated) ? ULM_OK
                                      : ulm_refuse(err, "damaged: its checksum does not match");
}

ulm_status ulm_weights_load(const char *path, const ulm_model *model, ulm_weights *weights,
                            ulm_error *err) {
    *weights = (ulm_weights){.count = ulm_model_parameters(model)};
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    if (path)
        ULM_TRY(ulm_h5_open(path, &file, err));
    else
        file = ulm_h5_open_bytes(model->shipped[0],
                                 (uintptr_t)model->shipped[1] - (uintptr_t)model->shipped[0]);
    return ulm_error_at(read_weights(file, weights, err), path ? path : "the built-in weights",
                        err);
}
