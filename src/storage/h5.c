#include "storage/h5.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *cause) {
    if (depth > 0)
        return 0;
    /* A system error comes wrapped in a dump of the driver's state. */
    const char *number = strstr(entry->desc, "errno = ");
    const char *text =
        number ? g_strerror((int)g_ascii_strtoll(number + 8, NULL, 10)) : entry->desc;
    g_strlcpy(cause, text, sizeof(ulm_error));
    return 0;
}

const char *ulm_h5_cause(void) {
    static ulm_error cause;
    g_strlcpy(cause.text, "HDF5 gives no cause", sizeof cause.text);
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, cause.text);
    return cause.text;
}

ulm_status ulm_h5_written(hid_t result, ulm_error *err) {
    return result < 0 ? ulm_fail(err, "cannot write: %s", ulm_h5_cause()) : ULM_OK;
}

static hid_t file_access(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true); /* cluster file systems often have no locks */
    return access;
}

ulm_status ulm_h5_open(const char *path, ulm_h5 *file, ulm_error *err) {
    if (g_access(path, R_OK) != 0)
        return ulm_refuse(err, "%s: %s", path, g_strerror(errno));
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return ulm_refuse(err, "%s: not a file", path);
    g_auto(ulm_h5) access = file_access();
    ulm_h5_add_filters();
    *file = H5Fopen(path, H5F_ACC_RDONLY, access);
    if (*file < 0)
        return ulm_refuse(err, "%s: not a whole HDF5 file (%s)", path, ulm_h5_cause());
    return ULM_OK;
}

ulm_h5 ulm_h5_open_bytes(const void *bytes, size_t count) {
    g_auto(ulm_h5) access = file_access();
    H5Pset_fapl_core(access, count, false);
    H5Pset_file_image(access, (void *)bytes, count);
    return H5Fopen("/dev/null/in memory", H5F_ACC_RDONLY, access);
}

ulm_status ulm_h5_create(const char *path, ulm_h5 *file, ulm_error *err) {
    g_auto(ulm_h5) access = file_access();
    *file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    return ulm_h5_written(*file, err);
}

ulm_status ulm_h5_reopen(const char *path, ulm_h5 *file, ulm_error *err) {
    g_auto(ulm_h5) access = file_access();
    *file = H5Fopen(path, H5F_ACC_RDWR, access);
    return ulm_h5_written(*file, err);
}

ulm_status ulm_h5_finish(ulm_h5 *object, ulm_status status, ulm_error *err) {
    const herr_t closed = *object > 0 ? H5Idec_ref(*object) : 0;
    *object = H5I_INVALID_HID;
    return status != ULM_OK ? status : ulm_h5_written(closed, err);
}

static ulm_status reach_disk(const char *path, ulm_error *err) {
    const int descriptor = open(path, O_WRONLY);
    const int failure = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
    if (descriptor >= 0)
        close(descriptor);
    return failure ? ulm_fail(err, "cannot write: %s", g_strerror(failure)) : ULM_OK;
}

ulm_status ulm_h5_publish(ulm_h5 *file, const char *draft, const char *path, ulm_status status,
                          ulm_error *err) {
    status = ulm_h5_finish(file, status, err);
    if (status == ULM_OK)
        status = reach_disk(draft, err);
    return ulm_publish(draft, path, ulm_error_at(status, path, err), err);
}

ulm_status ulm_h5_save(const char *path, ulm_h5_filler *fill, const void *context, ulm_error *err) {
    g_autofree char *draft = ulm_draft_path(path);
    ulm_h5 file = H5I_INVALID_HID;
    ulm_status status = ulm_h5_create(draft, &file, err);
    if (status == ULM_OK)
        status = fill(file, context, err);
    return ulm_h5_publish(&file, draft, path, status, err);
}

bool ulm_h5_has(hid_t place, const char *name) {
    return H5Oexists_by_name(place, name, H5P_DEFAULT) > 0;
}

static herr_t add_name(hid_t group, const char *name, const H5L_info_t *link, void *names) {
    (void)group, (void)link;
    g_ptr_array_add(names, g_strdup(name));
    return 0;
}

static int by_version(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *ulm_h5_children(hid_t group) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_name, names);
    g_ptr_array_sort(names, by_version);
    return names;
}

ulm_h5_shape ulm_h5_shape_of(hid_t place, const char *name) {
    g_auto(ulm_h5) dataset = H5Dopen2(place, name, H5P_DEFAULT), space = H5Dget_space(dataset);
    ulm_h5_shape shape = {0};
    const int rank = H5Sget_simple_extent_dims(space, shape.size, NULL);
    shape.rank = MAX(rank, 0);
    return shape;
}

ulm_status ulm_h5_read_numbers(hid_t place, const char *name, size_t count, double *numbers,
                               ulm_error *err) {
    g_auto(ulm_rows) all = {0};
    ULM_TRY(ulm_h5_read_all(place, name, count, &all, err));
    if (all.count != count)
        return ulm_refuse(err, "%s holds %zu numbers, where %zu belong", name, all.count, count);
    for (size_t i = 0; i < count; i++)
        if (isnan(numbers[i] = all.values[i]))
            return ulm_refuse(err, "%s holds a NaN", name);
    return ULM_OK;
}

ulm_status ulm_h5_read_all(hid_t place, const char *name, size_t most, ulm_rows *all,
                           ulm_error *err) {
    g_auto(ulm_h5) dataset = H5Dopen2(place, name, H5P_DEFAULT), space = H5Dget_space(dataset);
    const long long count = H5Sget_simple_extent_npoints(space);
    if (count < 1)
        return ulm_refuse(err, "%s is missing or empty", name);
    if ((size_t)count > most)
        return ulm_refuse(err, "%s holds %lld numbers, where at most %zu belong", name, count,
                          most);
    *all = (ulm_rows){(size_t)count, g_new0(double, (size_t)count)};
    if (H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, all->values) < 0)
        return ulm_refuse(err, "cannot read %s: %s", name, ulm_h5_cause());
    return ULM_OK;
}

double ulm_h5_number_or(hid_t place, const char *name, double otherwise) {
    double number = 0;
    ulm_error ignored;
    return ulm_h5_read_numbers(place, name, 1, &number, &ignored) == ULM_OK ? number : otherwise;
}

bool ulm_h5_attribute(hid_t object, const char *name, size_t count, double *numbers) {
    g_auto(ulm_h5) attribute = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space) == (hssize_t)count &&
           H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers) >= 0;
}

char *ulm_h5_text(hid_t object, const char *name) {
    g_auto(ulm_h5) attribute = H5Aopen(object, name, H5P_DEFAULT);
    g_auto(ulm_h5) type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1)
        return NULL;
    if (H5Tis_variable_str(type) <= 0) {
        g_autofree char *fixed = g_malloc0(H5Tget_size(type) + 1);
        return H5Aread(attribute, type, fixed) < 0 ? NULL : g_steal_pointer(&fixed);
    }
    char *held = NULL;
    char *text = H5Aread(attribute, type, &held) < 0 ? NULL : g_strdup(held);
    H5free_memory(held);
    return text;
}

static herr_t move_box(hid_t dataset, hid_t type, const hsize_t *start, const hsize_t *count,
                       void *into, const void *from) {
    g_auto(ulm_h5) stored = H5Dget_space(dataset);
    g_auto(ulm_h5) packed = H5Screate_simple(H5Sget_simple_extent_ndims(stored), count, NULL);
    herr_t result = H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL);
    if (result >= 0)
        result = into ? H5Dread(dataset, type, packed, stored, H5P_DEFAULT, into)
                      : H5Dwrite(dataset, type, packed, stored, H5P_DEFAULT, from);
    if (result < 0) { /* closing the spaces would wipe the cause */
        const hid_t cause = H5Eget_current_stack();
        ulm_h5_close(&stored);
        ulm_h5_close(&packed);
        H5Eset_current_stack(cause);
    }
    return result;
}

herr_t ulm_h5_read_box(hid_t dataset, hid_t type, const hsize_t *start, const hsize_t *count,
                       void *data) {
    return move_box(dataset, type, start, count, data, NULL);
}

herr_t ulm_h5_write_box(hid_t dataset, hid_t type, const hsize_t *start, const hsize_t *count,
                        const void *data) {
    return move_box(dataset, type, start, count, NULL, data);
}

ulm_status ulm_h5_put(hid_t place, const char *name, hid_t type, ulm_h5_shape shape,
                      const void *data, ulm_error *err) {
    g_auto(ulm_h5) space = H5Screate_simple(shape.rank, shape.size, NULL);
    g_auto(ulm_h5) links = H5Pcreate(H5P_LINK_CREATE), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
    const hid_t dataset = H5Dcreate2(place, name, type, space, links, layout, H5P_DEFAULT);
    ULM_TRY(ulm_h5_written(dataset, err));
    const herr_t stored = data ? H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) : 0;
    return ulm_h5_finish(&(ulm_h5){dataset}, ulm_h5_written(stored, err), err);
}

ulm_status ulm_h5_set(hid_t place, const char *name, const char *attribute, hid_t type,
                      ulm_h5_shape shape, const void *data, ulm_error *err) {
    g_auto(ulm_h5) space = H5Screate_simple(shape.rank, shape.size, NULL);
    g_auto(ulm_h5) made = H5Acreate_by_name(place, name, attribute, type, space, H5P_DEFAULT,
                                            H5P_DEFAULT, H5P_DEFAULT);
    return ulm_h5_written(made < 0 ? made : H5Awrite(made, type, data), err);
}

ulm_status ulm_h5_set_numbers(hid_t place, const char *name, const char *attribute, size_t count,
                              const double *numbers, ulm_error *err) {
    const ulm_h5_shape shape = {count > 1, {count}};
    return ulm_h5_set(place, name, attribute, H5T_NATIVE_DOUBLE, shape, numbers, err);
}

ulm_status ulm_h5_set_text(hid_t place, const char *name, const char *attribute, const char *text,
                           ulm_error *err) {
    g_auto(ulm_h5) type = H5Tcopy(H5T_C_S1);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return ulm_h5_set(place, name, attribute, type, (ulm_h5_shape){0}, &valid, err);
}

ulm_status ulm_h5_set_version(hid_t file, int version, ulm_error *err) {
    ULM_TRY(ulm_h5_set_text(file, ".", "vasculum_version", ulm_version(), err));
    return ulm_h5_set(file, ".", "format_version", H5T_NATIVE_INT, (ulm_h5_shape){0}, &version,
                      err);
}

ulm_status ulm_h5_check_version(hid_t file, int latest, ulm_error *err) {
    double version = 0;
    if (ulm_h5_attribute(file, "format_version", 1, &version) && version > latest)
        return ulm_refuse(err, "its format, version %g, is newer than this vasculum's (%d)",
                          version, latest);
    return ULM_OK;
}
