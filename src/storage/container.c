#include "storage/container.h"

#include "storage/npy.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { HEAD = 4096, MAT_HEADER = 128, LEAST_BYTES = 4096 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static size_t read_at(const char *path, size_t offset, void *into, size_t bytes) {
    g_autoptr(FILE) file = fopen(path, "rbe");
    return file && fseeko(file, (off_t)offset, SEEK_SET) == 0 ? fread(into, 1, bytes, file) : 0;
}

static ulm_container_kind kind_of(const char head[HEAD]) {
    if (memcmp(head, "\x93NUMPY", 6) == 0)
        return ULM_NPY;
    if (memcmp(head + 124, "\0\1IM", 4) == 0 || memcmp(head + 124, "\0\2IM", 4) == 0)
        return head[125] == 1 ? ULM_MAT5 : ULM_MAT73;
    for (size_t at = 0; at < HEAD; at = MAX(2 * at, 512))
        if (memcmp(head + at, "\x89HDF\r\n\x1a\n", 8) == 0)
            return ULM_HDF5;
    return ULM_BYTES;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type is libmatio's
static void keep_quiet(int level, char *message) {
    (void)level, (void)message;
}

/* libmatio would notice a cut only when it came to the samples, perhaps hours into a job. */
static ulm_status list_mat5(ulm_container *c, ulm_error *err) {
    for (size_t at = MAT_HEADER; at < c->bytes;) {
        uint32_t tag[2] = {0, 0};
        if (read_at(c->path, at, tag, sizeof tag) == sizeof tag && tag[0] == 0)
            break; /* padding */
        at += sizeof tag + tag[1];
        if (at > c->bytes)
            return ulm_refuse(err, "%s: not a whole MAT file: it is cut short", c->path);
        matvar_t *header = Mat_VarReadNextInfo(c->mat);
        if (header)
            g_ptr_array_add(c->variables, header);
    }
    return ULM_OK;
}

ulm_status ulm_container_open(const char *path, ulm_container *c, ulm_error *err) {
    *c = (ulm_container){.path = g_strdup(path)};
    struct stat facts;
    char head[HEAD] = {0};
    if (stat(path, &facts) != 0)
        return ulm_refuse(err, "%s: %s", path, g_strerror(errno));
    if (!S_ISREG(facts.st_mode) || facts.st_size == 0)
        return ulm_refuse(err, "%s: %s", path, S_ISREG(facts.st_mode) ? "is empty" : "not a file");
    if (read_at(path, 0, head, sizeof head) == 0)
        return ulm_refuse(err, "%s: %s", path, g_strerror(errno));
    c->bytes = (size_t)facts.st_size;
    c->kind = kind_of(head);
    if (c->kind == ULM_HDF5 || c->kind == ULM_MAT73)
        ULM_TRY(ulm_h5_open(path, &c->file, err));
    if (!ulm_is_matlab(c))
        return ULM_OK;
    Mat_LogInitFunc("vasculum", keep_quiet);
    c->variables = g_ptr_array_new_with_free_func((GDestroyNotify)Mat_VarFree);
    c->loaded = g_ptr_array_new();
    c->mat = Mat_Open(path, MAT_ACC_RDONLY);
    if (!c->mat)
        return ulm_refuse(err, "%s: not a whole MAT file", path);
    return c->kind == ULM_MAT5 ? list_mat5(c, err) : ULM_OK;
}

void ulm_container_clear(ulm_container *c) {
    g_clear_pointer(&c->variables, g_ptr_array_unref);
    g_clear_pointer(&c->loaded, g_ptr_array_unref);
    g_clear_pointer(&c->mat, Mat_Close);
    ulm_h5_close(&c->file);
    g_clear_pointer(&c->path, g_free);
}

static matvar_t *known_variable(const ulm_container *c, const char *name) {
    for (guint i = 0; c->variables && i < c->variables->len; i++)
        if (g_strcmp0(((matvar_t *)c->variables->pdata[i])->name, name) == 0)
            return c->variables->pdata[i];
    return NULL;
}

bool ulm_container_has(const ulm_container *c, const char *name) {
    return c->file > 0 ? ulm_h5_has(c->file, name) : known_variable(c, name) != NULL;
}

const matvar_t *ulm_container_variable(ulm_container *c, const char *name) {
    enum { MOST_ELEMENTS = 1 << 24 };
    if (!c->mat || !ulm_container_has(c, name))
        return NULL;
    matvar_t *value = known_variable(c, name);
    if (!value && (value = Mat_VarReadInfo(c->mat, name)))
        g_ptr_array_add(c->variables, value);
    if (!value || ulm_mat_count(value) > MOST_ELEMENTS)
        return NULL;
    if (g_ptr_array_find(c->loaded, value, NULL))
        return value;
    if (Mat_VarReadDataAll(c->mat, value) != 0)
        return NULL;
    g_ptr_array_add(c->loaded, value);
    return value;
}

static ulm_status mat73_array(const ulm_container *c, const char *path, size_t cell,
                              ulm_array **out, ulm_error *err) {
    g_auto(ulm_h5) dataset = H5Dopen2(c->file, path, H5P_DEFAULT), type = H5Dget_type(dataset);
    const ulm_h5_shape shape = ulm_h5_shape_of(c->file, path);
    hobj_ref_t reference = 0;
    if (H5Tget_class(type) == H5T_REFERENCE && shape.rank == 2) {
        const size_t width = MAX(shape.size[1], 1);
        if (ulm_h5_read_box(dataset, H5T_STD_REF_OBJ, (hsize_t[]){cell / width, cell % width},
                            (hsize_t[]){1, 1}, &reference) < 0)
            return ulm_refuse(err, "has no such cell");
        ulm_h5_close(&dataset);
        dataset = H5Rdereference2(c->file, H5P_DEFAULT, H5R_OBJECT, &reference);
    } else if (cell > 0) {
        return ulm_refuse(err, "is not a cell");
    }
    if (dataset < 0 || H5Aexists(dataset, "MATLAB_empty") > 0)
        return ulm_refuse(err, "is missing or empty");
    ULM_TRY(ulm_h5_array(dataset, ".", out, err));
    (*out)->from_matlab = true;
    return ULM_OK;
}

static ulm_status matlab_array(ulm_container *c, const char *name, ulm_array **out,
                               ulm_error *err) {
    const char *brace = strchr(name, '{');
    const size_t cell = brace ? g_ascii_strtoull(brace + 1, NULL, 10) - 1 : 0;
    g_autofree char *path = g_strdelimit(g_strndup(name, strcspn(name, "{")), ".", '/');
    if (c->kind == ULM_MAT73)
        return mat73_array(c, path, cell, out, err);
    g_auto(GStrv) steps = g_strsplit(path, "/", 0);
    const matvar_t *value = steps[0] ? known_variable(c, steps[0]) : NULL;
    for (size_t i = 1; value && steps[i]; i++)
        value = ulm_mat_field(value, 0, steps[i]);
    if (value && (value->class_type == MAT_C_CELL || cell > 0))
        value = ulm_mat_cell(value, cell);
    return ulm_mat5_array(c->mat, (matvar_t *)value, out, err);
}

ulm_status ulm_container_array(ulm_container *c, const char *name, ulm_array **out,
                               ulm_error *err) {
    if (ulm_is_matlab(c))
        return ulm_error_at(matlab_array(c, name, out, err), name, err);
    if (c->kind == ULM_HDF5)
        return ulm_h5_array(c->file, name, out, err);
    char head[HEAD];
    ulm_array like;
    size_t offset = 0;
    ULM_TRY(ulm_npy_header(head, read_at(c->path, 0, head, sizeof head), &like, &offset, err));
    return ulm_array_in_file(&like, c->path, offset, out, err);
}

static herr_t add_path(hid_t group, const char *name, const H5L_info_t *link, void *names) {
    enum { MOST_NAMES = 10000 };
    (void)group, (void)link;
    if (name[0] != '#')
        g_ptr_array_add(names, g_strdup(name));
    return ((GPtrArray *)names)->len >= MOST_NAMES;
}

GPtrArray *ulm_container_list(ulm_container *c) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    if (c->kind == ULM_HDF5)
        H5Lvisit(c->file, H5_INDEX_NAME, H5_ITER_INC, add_path, names);
    if (c->kind == ULM_MAT73)
        H5Literate(c->file, H5_INDEX_NAME, H5_ITER_INC, NULL, add_path, names);
    for (guint i = 0; c->kind == ULM_MAT5 && i < c->variables->len; i++)
        if (((matvar_t *)c->variables->pdata[i])->name)
            g_ptr_array_add(names, g_strdup(((matvar_t *)c->variables->pdata[i])->name));
    for (guint i = names->len; i-- > 0;) {
        g_autoptr(ulm_array) array = NULL;
        ulm_error ignored;
        if (ulm_container_array(c, names->pdata[i], &array, &ignored) != ULM_OK ||
            ulm_array_bytes(array) < LEAST_BYTES)
            g_ptr_array_remove_index(names, i);
    }
    return names;
}
