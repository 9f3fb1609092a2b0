/* vasculum's own volumes file, which formats/volumes.c writes. */
#include "formats/volumes.h"
#include "readers/format.h"

static bool recognizes(ulm_container *file, const ulm_stated *stated) {
    g_auto(ulm_h5) iq = file->kind == ULM_HDF5 ? H5Dopen2(file->file, "iq", H5P_DEFAULT) : 0;
    return !stated->variables && iq > 0 &&
           (H5Aexists(iq, "step") > 0 || H5Aexists(iq, "origin") > 0);
}

static ulm_status read_pauses(hid_t file, ulm_recording *recording, ulm_error *err) {
    g_auto(ulm_rows) all = {0};
    if (!ulm_h5_has(file, "pauses"))
        return ULM_OK;
    ULM_TRY(ulm_h5_read_all(file, "pauses", 2 * recording->frames, &all, err));
    for (size_t i = 0; i < all.count; i += 2) {
        const double *row = all.values + i;
        if (i + 1 == all.count ||
            !(row[0] >= (i ? row[-2] : 0) + 1 && row[0] < (double)recording->frames && row[1] >= 0))
            return ulm_refuse(err, "/pauses must be rows of a rising frame number and a time");
        g_array_append_vals(recording->pauses, &(ulm_pause){(size_t)row[0], row[1]}, 1);
    }
    return ULM_OK;
}

static double positive_attribute(hid_t object, const char *name) {
    double number = NAN;
    ulm_h5_attribute(object, name, 1, &number);
    return ulm_positive_or_nan(number);
}

static ulm_status open_volumes(ulm_recording *recording, const ulm_stated *stated, ulm_error *err) {
    const hid_t file = recording->container.file;
    (void)stated;
    ULM_TRY(ulm_h5_check_version(file, ULM_VOLUMES_VERSION, err));
    ULM_TRY(ulm_add_layout(recording, "iq", err));
    if (ulm_layout_of(recording, 0)->array->rank != 4)
        return ulm_refuse(err, "/iq must have the four axes (frame, z, y, x)");
    ULM_TRY(ulm_take_layout(recording, "frame z y x", err));
    g_auto(ulm_h5) iq = H5Dopen2(file, "iq", H5P_DEFAULT);
    if (!ulm_h5_attribute(iq, "origin", 3, recording->grid.origin_m) ||
        !ulm_h5_attribute(iq, "step", 3, recording->grid.step_m))
        return ulm_refuse(err, "/iq needs the attributes origin and step, three numbers each");
    recording->frame_rate_hz = positive_attribute(iq, "frame_rate");
    recording->wavelength_m = positive_attribute(iq, "wavelength");
    return read_pauses(file, recording, err);
}

const ulm_format ulm_volumes_format = {"volumes", recognizes, open_volumes};
