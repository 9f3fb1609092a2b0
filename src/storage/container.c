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

static void keep_quiet(int level, const char *message) {
    (void)level, (void)message;
}

/* libmatio would notice a cut only when it came to the samples, perhaps hours into a job. */
static ulm_status open_mat5(ulm_container *c, ulm_error *err) {
    Mat_LogInitFunc("vasculum", (void *)keep_quiet); /* its releases differ on the const */
    c->mat = Mat_Open(c->path, MAT_ACC_RDONLY);
    if (!c->mat)
        return ulm_refuse(err, "%s: not a whole MAT file", c->path);
    GPtrArray *headers = g_ptr_array_new_with_free_func((GDestroyNotify)Mat_VarFree);
    c->workspace = ulm_mat5_workspace(c->mat, c->bytes, headers);
    c->names = g_ptr_array_new();
    for (size_t at = MAT_HEADER; at < c->bytes;) {
        uint32_t tag[2] = {0, 0};
        if (read_at(c->path, at, tag, sizeof tag) == sizeof tag && tag[0] == 0)
            break; /* padding */
        at += sizeof tag + tag[1];
        if (at > c->bytes)
            return ulm_refuse(err, "%s: not a whole MAT file: it is cut short", c->path);
        matvar_t *header = Mat_VarReadNextInfo(c->mat);
        if (header)
            g_ptr_array_add(headers, header);
        if (header && header->name)
            g_ptr_array_add(c->names, header->name);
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
    if (c->kind == ULM_MAT73)
        c->workspace = ulm_mat73_workspace(c->file);
    return c->kind == ULM_MAT5 ? open_mat5(c, err) : ULM_OK;
}

void ulm_container_clear(ulm_container *c) {
    g_clear_pointer(&c->workspace, ulm_mat_free);
    g_clear_pointer(&c->names, g_ptr_array_unref);
    g_clear_pointer(&c->mat, Mat_Close);
    ulm_h5_close(&c->file);
    g_clear_pointer(&c->path, g_free);
}

bool ulm_container_has(const ulm_container *c, const char *name) {
    return c->kind == ULM_HDF5 ? ulm_h5_has(c->file, name)
                               : ulm_container_variable(c, name) != NULL;
}

static ulm_mat *matlab_value(const ulm_container *c, const char *name) {
    const char *brace = strchr(name, '{');
    const size_t cell = brace ? g_ascii_strtoull(brace + 1, NULL, 10) - 1 : 0;
    g_autofree char *path = g_strndup(name, strcspn(name, "{"));
    g_auto(GStrv) steps = g_strsplit_set(path, "./", 0);
    ulm_mat *value = c->workspace;
    for (char **step = steps; *step; step++)
        value = **step ? ulm_mat_field(value, 0, *step) : value;
    ulm_mat *inner = ulm_mat_cell(value, cell);
    return inner || cell > 0 ? inner : value;
}

ulm_status ulm_container_array(ulm_container *c, const char *name, ulm_array **out,
                               ulm_error *err) {
    if (ulm_is_matlab(c))
        return ulm_error_at(ulm_mat_array(matlab_value(c, name), out, err), name, err);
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
    for (guint i = 0; c->names && i < c->names->len; i++)
        g_ptr_array_add(names, g_strdup(c->names->pdata[i]));
    for (guint i = names->len; i-- > 0;) {
        g_autoptr(ulm_array) array = NULL;
        ulm_error ignored;
        if (ulm_container_array(c, names->pdata[i], &array, &ignored) != ULM_OK ||
            ulm_array_bytes(array) < LEAST_BYTES)
            g_ptr_array_remove_index(names, i);
    }
    return names;
}
