/* HDF5 without the ceremony. Messages name the object; callers add the file. */
#pragma once
#include "base/error.h"
#include "base/numeric.h"

#include <glib.h>
#include <hdf5.h>

/** Any HDF5 identifier; declare it g_auto(ulm_h5) to have it closed. */
typedef hid_t ulm_h5;
static inline void ulm_h5_close(ulm_h5 *id) {
    if (*id > 0)
        H5Idec_ref(*id);
    *id = H5I_INVALID_HID;
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_h5, ulm_h5_close)

/** Why the last HDF5 call failed. Valid until the next call of this function. */
const char *ulm_h5_cause(void);

/** ULM_OK if an HDF5 call that writes returned `result`, else a failure with the cause. */
ulm_status ulm_h5_written(hid_t result, ulm_error *err);

/** Lets HDF5 read Blosc and LZF. ulm_h5_open() calls it. */
void ulm_h5_add_filters(void);

/** Opens for reading. This message does name the file. */
ulm_status ulm_h5_open(const char *path, ulm_h5 *file, ulm_error *err);

/** The same for a file's bytes, which are copied. */
ulm_h5 ulm_h5_open_bytes(const void *bytes, size_t count);

ulm_status ulm_h5_create(const char *path, ulm_h5 *file, ulm_error *err);

/** Opens for writing, as it is. */
ulm_status ulm_h5_reopen(const char *path, ulm_h5 *file, ulm_error *err);

/** Closes something written, which may write more. Returns `status`, or the failure to close. */
ulm_status ulm_h5_finish(ulm_h5 *object, ulm_status status, ulm_error *err);

/** Closes a file made under the name `draft`, and then does as ulm_publish(). */
ulm_status ulm_h5_publish(ulm_h5 *file, const char *draft, const char *path, ulm_status status,
                          ulm_error *err);

/** Calls `fill` on a new file that takes the name `path` only if all goes well. */
typedef ulm_status ulm_h5_filler(hid_t file, const void *context, ulm_error *err);
ulm_status ulm_h5_save(const char *path, ulm_h5_filler *fill, const void *context, ulm_error *err);

bool ulm_h5_has(hid_t place, const char *name);

/** The names in a group, in natural order. */
GPtrArray *ulm_h5_children(hid_t group);

typedef struct {
    int rank;
    hsize_t size[H5S_MAX_RANK];
} ulm_h5_shape;

/** Rank 0 and no sizes if there is no such dataset. */
ulm_h5_shape ulm_h5_shape_of(hid_t place, const char *name);

/** Reads a dataset that holds exactly `count` numbers, none of them NaN. */
ulm_status ulm_h5_read_numbers(hid_t place, const char *name, size_t count, double *numbers,
                               ulm_error *err);

/** Reads a dataset of any shape, as rows of one number. Clear them on failure too. */
ulm_status ulm_h5_read_all(hid_t place, const char *name, size_t most, ulm_rows *all,
                           ulm_error *err);

/** A dataset's single number, or `otherwise` if it has none. */
double ulm_h5_number_or(hid_t place, const char *name, double otherwise);

/** Reads an attribute of exactly `count` numbers; false, and nothing read, if there is none. */
bool ulm_h5_attribute(hid_t object, const char *name, size_t count, double *numbers);

/** A text attribute, or NULL. Released with g_free(). */
char *ulm_h5_text(hid_t object, const char *name);

/** Moves the box `start`, `count` of a dataset from or to a packed array. */
herr_t ulm_h5_read_box(hid_t dataset, hid_t type, const hsize_t *start, const hsize_t *count,
                       void *data);
herr_t ulm_h5_write_box(hid_t dataset, hid_t type, const hsize_t *start, const hsize_t *count,
                        const void *data);

/** Creates a contiguous dataset and the groups above it, with its space set aside. Writes `data`
 *  unless that is NULL. */
ulm_status ulm_h5_put(hid_t place, const char *name, hid_t type, ulm_h5_shape shape,
                      const void *data, ulm_error *err);

/** Attributes of the object `name` ("." is `place` itself). One number makes a scalar. */
ulm_status ulm_h5_set(hid_t place, const char *name, const char *attribute, hid_t type,
                      ulm_h5_shape shape, const void *data, ulm_error *err);
ulm_status ulm_h5_set_numbers(hid_t place, const char *name, const char *attribute, size_t count,
                              const double *numbers, ulm_error *err);
ulm_status ulm_h5_set_text(hid_t place, const char *name, const char *attribute, const char *text,
                           ulm_error *err);

/** Stamps a file with the version of its format, or refuses one from a later release. */
ulm_status ulm_h5_set_version(hid_t file, int version, ulm_error *err);
ulm_status ulm_h5_check_version(hid_t file, int latest, ulm_error *err);
