/* /iq is (frame, z, y, x) of {r, i}, which h5py reads as complex. */
#include "formats/volumes.h"

static hid_t complex_type(void) {
    const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(float complex));
    H5Tinsert(type, "r", 0, H5T_NATIVE_FLOAT);
    H5Tinsert(type, "i", sizeof(float), H5T_NATIVE_FLOAT);
    return type;
}

static ulm_status lay_out(hid_t file, const void *context, ulm_error *err) {
    const ulm_volumes_header *header = context;
    const int *size = header->grid.size;
    const ulm_h5_shape shape = {
        4, {header->frames, (hsize_t)size[2], (hsize_t)size[1], (hsize_t)size[0]}};
    g_auto(ulm_h5) type = complex_type();
    ULM_TRY(ulm_h5_set_version(file, ULM_VOLUMES_VERSION, err));
    ULM_TRY(ulm_h5_set_text(file, ".", "settings", header->settings, err));
    if (header->n_pauses > 0)
        ULM_TRY(ulm_h5_put(file, "pauses", H5T_NATIVE_DOUBLE,
                           (ulm_h5_shape){2, {header->n_pauses, 2}}, header->pauses, err));
    if (header->uncertain)
        ULM_TRY(ulm_h5_put(file, "uncertainty", H5T_NATIVE_FLOAT, shape, NULL, err));
    ULM_TRY(ulm_h5_put(file, "iq", type, shape, NULL, err));
    ULM_TRY(ulm_h5_set_numbers(file, "iq", "origin", 3, header->grid.origin_m, err));
    ULM_TRY(ulm_h5_set_numbers(file, "iq", "step", 3, header->grid.step_m, err));
    ULM_TRY(ulm_h5_set_numbers(file, "iq", "frame_rate", 1, &header->frame_rate_hz, err));
    return ulm_h5_set_numbers(file, "iq", "wavelength", 1, &header->wavelength_m, err);
}

ulm_status ulm_volumes_create(MPI_Comm comm, const char *path, const ulm_volumes_header *header,
                              ulm_frames_file *file, ulm_error *err) {
    return ulm_frames_file_open(comm, path, lay_out, header, file, err);
}

ulm_status ulm_volumes_write(const ulm_frames_file *file, size_t first_frame,
                             const ulm_volumes *volumes, ulm_error *err) {
    return ulm_frames_file_write(file, "iq", first_frame, volumes->frames, volumes->iq, err);
}
