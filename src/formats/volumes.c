/* /iq is (frame, z, y, x) of {r, i}, which h5py reads as complex. */
#include "formats/volumes.h"

#include "formats/recording.h"

enum { VERSION = 1 };

typedef struct {
    ulm_h5 file, iq, type;
} volumes_state;

static hid_t complex_type(void) {
    const hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(float complex));
    H5Tinsert(type, "r", 0, H5T_NATIVE_FLOAT);
    H5Tinsert(type, "i", sizeof(float), H5T_NATIVE_FLOAT);
    return type;
}

static bool recognizes(const char *path) {
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ulm_error ignored;
    return ulm_h5_open(path, &file, &ignored) == ULM_OK && ulm_h5_has(file, "iq");
}

static ulm_status read_grid(const volumes_state *state, ulm_recording *recording, ulm_error *err) {
    const ulm_h5_shape shape = ulm_h5_shape_of(state->file, "iq");
    ulm_grid *grid = &recording->grid;
    if (shape.rank != 4)
        return ulm_refuse(err, "/iq has %d axes: it must be (frame, z, y, x)", shape.rank);
    if (!ulm_h5_attribute(state->iq, "origin", 3, grid->origin_m) ||
        !ulm_h5_attribute(state->iq, "step", 3, grid->step_m))
        return ulm_refuse(err, "/iq needs the attributes origin and step, three numbers each");
    if (shape.size[0] < 1 || shape.size[0] > ULM_MOST_FRAMES)
        return ulm_refuse(err, "/iq has %llu frames", shape.size[0]);
    recording->frames = shape.size[0];
    ULM_EACH_AXIS (k) {
        const hsize_t size = shape.size[3 - k];
        if (size < 1 || size > ULM_MOST_VOXELS_PER_AXIS)
            return ulm_refuse(err, "/iq has %llu voxels along %c", size, 'x' + k);
        if (!(grid->step_m[k] >= 1e-7 && grid->step_m[k] <= 0.01 && fabs(grid->origin_m[k]) < 1))
            return ulm_refuse(err, "/iq's origin (%g) and step (%g) along %c must be in metres",
                              grid->origin_m[k], grid->step_m[k], 'x' + k);
        grid->size[k] = (int)size;
    }
    return ULM_OK;
}

static ulm_status read_pauses(const volumes_state *state, ulm_recording *recording,
                              ulm_error *err) {
    const size_t count = ulm_h5_shape_of(state->file, "pauses").size[0];
    if (count == 0)
        return ULM_OK;
    if (count >= recording->frames)
        return ulm_refuse(err, "/pauses lists more frames than /iq has");
    g_autofree double *frames = g_new(double, count);
    ULM_TRY(ulm_h5_read_numbers(state->file, "pauses", count, frames, err));
    for (size_t i = 0; i < count; i++) {
        if (frames[i] < (i ? frames[i - 1] : 0) + 1 || frames[i] >= (double)recording->frames)
            return ulm_refuse(err, "/pauses must be rising frame numbers within /iq");
        g_array_append_vals(recording->pauses, &(size_t){(size_t)frames[i]}, 1);
    }
    return ULM_OK;
}

static double positive_attribute(hid_t object, const char *name) {
    double number = NAN;
    return ulm_h5_attribute(object, name, 1, &number) && number > 0 && isfinite(number) ? number
                                                                                        : NAN;
}

static ulm_status open_volumes(ulm_recording *recording, ulm_error *err) {
    volumes_state *state = recording->state = g_new0(volumes_state, 1);
    ULM_TRY(ulm_h5_open(recording->path, &state->file, err));
    ULM_TRY(ulm_h5_check_version(state->file, VERSION, err));
    state->iq = H5Dopen2(state->file, "iq", H5P_DEFAULT);
    state->type = complex_type();
    ULM_TRY(read_grid(state, recording, err));
    /* With other member names HDF5 would read nothing, and call that success. */
    g_auto(ulm_h5) stored = H5Dget_type(state->iq);
    if (H5Tget_member_index(stored, "r") < 0 || H5Tget_member_index(stored, "i") < 0)
        return ulm_refuse(err, "/iq must be complex: a compound of r and i");
    recording->frame_rate_hz = positive_attribute(state->iq, "frame_rate");
    recording->wavelength_m = positive_attribute(state->iq, "wavelength");
    return read_pauses(state, recording, err);
}

static void close_volumes(void *opaque) {
    volumes_state *state = opaque;
    ulm_h5_close(&state->type);
    ulm_h5_close(&state->iq);
    ulm_h5_close(&state->file);
    g_free(state);
}

static ulm_status read_volume(const ulm_recording *recording, size_t frame, float complex *iq,
                              ulm_error *err) {
    const volumes_state *state = recording->state;
    const int *size = recording->grid.size;
    const hsize_t start[4] = {frame};
    const hsize_t count[4] = {1, (hsize_t)size[2], (hsize_t)size[1], (hsize_t)size[0]};
    if (ulm_h5_read_box(state->iq, state->type, start, count, iq) < 0)
        return ulm_refuse(err, "cannot read frame %zu: %s", frame, ulm_h5_cause());
    return ULM_OK;
}

const ulm_format ulm_volumes_format = {.name = "volumes",
                                       .recognizes = recognizes,
                                       .open = open_volumes,
                                       .close = close_volumes,
                                       .read_volume = read_volume};

static ulm_status lay_out(hid_t file, const void *context, ulm_error *err) {
    const ulm_volumes_header *header = context;
    const int *size = header->grid.size;
    const ulm_h5_shape shape = {
        4, {header->frames, (hsize_t)size[2], (hsize_t)size[1], (hsize_t)size[0]}};
    g_auto(ulm_h5) type = complex_type();
    ULM_TRY(ulm_h5_set_version(file, VERSION, err));
    ULM_TRY(ulm_h5_set_text(file, ".", "settings", header->settings, err));
    if (header->n_pauses > 0)
        ULM_TRY(ulm_h5_put(file, "pauses", H5T_NATIVE_DOUBLE, (ulm_h5_shape){1, {header->n_pauses}},
                           header->pauses, err));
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
