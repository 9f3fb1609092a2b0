#include "pipeline/basis_cache.h"

#include "base/progress.h"
#include "storage/h5.h"

enum { VERSION = 1, PARTS = 3 };

typedef struct {
    const char *digest;
    GArray *parts[PARTS];
} cache;

static const char *const names[PARTS] = {"counts", "values", "vectors"};

static hid_t type_of(size_t part) {
    return part == 0 ? H5T_NATIVE_UINT32 : H5T_NATIVE_FLOAT;
}

static ulm_h5_shape shape_of(GArray *items, size_t rows) {
    return (ulm_h5_shape){2, {rows, g_array_get_element_size(items) / sizeof(float)}};
}

static ulm_status fill(hid_t file, const void *context, ulm_error *err) {
    const cache *c = context;
    ULM_TRY(ulm_h5_set_version(file, VERSION, err));
    for (size_t i = 0; i < PARTS; i++)
        ULM_TRY(ulm_h5_put(file, names[i], type_of(i), shape_of(c->parts[i], c->parts[i]->len),
                           c->parts[i]->data, err));
    return ulm_h5_set_text(file, ".", "basis_of", c->digest, err);
}

static bool read_parts(hid_t file, const cache *c, const ulm_patches *patches) {
    size_t rows = patches->count;
    for (size_t i = 0; i < PARTS; i++) {
        g_auto(ulm_h5) dataset = H5Dopen2(file, names[i], H5P_DEFAULT);
        const ulm_h5_shape shape = shape_of(c->parts[i], rows);
        if (ulm_h5_shape_of(file, names[i]).rank != 2 ||
            ulm_h5_read_box(dataset, type_of(i), (hsize_t[2]){0}, shape.size,
                            g_array_set_size(c->parts[i], (guint)rows)->data) < 0)
            return false;
        rows = 0;
        for (size_t p = 0; p < patches->count; p++) {
            if (g_array_index(c->parts[0], uint32_t, p) > patches->voxels)
                return false;
            rows += g_array_index(c->parts[0], uint32_t, p);
        }
    }
    return true;
}

static ulm_status load(const char *path, const cache *c, const ulm_patches *patches, bool *found,
                       ulm_error *err) {
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return ULM_OK;
    g_autofree char *digest =
        ulm_h5_open(path, &file, err) == ULM_OK ? ulm_h5_text(file, "basis_of") : NULL;
    if (!digest)
        return ulm_refuse(
            err, "%s: is no basis from 'vasculum restore': name another file in restore.cache",
            path);
    *found = g_str_equal(digest, c->digest) && ulm_h5_check_version(file, VERSION, err) == ULM_OK &&
             read_parts(file, c, patches);
    return ULM_OK;
}

ulm_status ulm_cached_basis(MPI_Comm comm, const ulm_echo_model *model, const char *path,
                            const ulm_listener *listener, ulm_basis *basis, ulm_error *err) {
    g_autofree char *digest = ulm_basis_digest(model);
    const cache c = {digest, {basis->counts, basis->values, basis->vectors}};
    bool found = false;
    ULM_TRY(ulm_agree(comm, load(path, &c, &basis->patches, &found, err), err));
    MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_C_BOOL, MPI_LAND, comm);
    if (found) {
        ulm_say(listener, "reused the basis in %s", path);
        return ULM_OK;
    }
    for (size_t i = 0; i < PARTS; i++)
        g_array_set_size(c.parts[i], 0);
    ULM_TRY(ulm_find_basis(comm, model, listener, basis, err));
    return ulm_agree(comm, ulm_rank(comm) == 0 ? ulm_h5_save(path, fill, &c, err) : ULM_OK, err);
}
