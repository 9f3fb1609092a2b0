#include "storage/matlab.h"

#include <string.h>

enum { MOST_NUMBERS = 1 << 24 }; /* in anything but samples */

struct ulm_mat {
    size_t count, rows;
    GHashTable *children; /* by "index name" */

    mat_t *mat; /* version 5 */
    size_t file_bytes;
    matvar_t *value;
    GPtrArray *headers; /* of the workspace */

    hid_t file; /* version 7.3 */
    hobj_ref_t object;
    bool is_struct_array, is_cell;
    double *numbers;
};

/* A value that claims more than its file can hold counts as missing. */
static ulm_mat *from_mat5(const ulm_mat *parent, matvar_t *value) {
    enum { BEST_DEFLATION = 1032 };
    const size_t count = ulm_mat5_count(value);
    if (count == 0 || count / (value->compression ? BEST_DEFLATION : 1) > parent->file_bytes)
        return NULL;
    const ulm_mat child = {count, value->dims[0], .mat = parent->mat,
                           .file_bytes = parent->file_bytes, .value = value};
    return g_memdup2(&child, sizeof child);
}

static bool holds_references(hid_t dataset) {
    g_auto(ulm_h5) type = H5Dget_type(dataset);
    return H5Tget_class(type) == H5T_REFERENCE;
}

/* A struct is a group. In a struct array each field is a dataset of references, as a cell is, but
 * with no class of its own. */
static ulm_mat *from_h5(hid_t file, hid_t object) {
    ulm_mat value = {1, 1, .file = file};
    if (object < 0 || H5Aexists(object, "MATLAB_empty") > 0 ||
        H5Rcreate(&value.object, object, ".", H5R_OBJECT, -1) < 0)
        return NULL;
    const bool is_group = H5Iget_type(object) == H5I_GROUP;
    g_auto(ulm_h5) field =
        is_group ? H5Oopen_by_idx(object, ".", H5_INDEX_NAME, H5_ITER_INC, 0, H5P_DEFAULT) : 0;
    value.is_struct_array =
        is_group && holds_references(field) && H5Aexists(field, "MATLAB_class") == 0;
    value.is_cell = !is_group && holds_references(object);
    if (value.is_struct_array || !is_group) {
        const ulm_h5_shape shape = ulm_h5_shape_of(is_group ? field : object, ".");
        for (int k = 0; k < shape.rank; k++)
            value.count =
                g_size_checked_mul(&value.count, value.count, shape.size[k]) ? value.count : 0;
        value.rows = shape.rank ? shape.size[shape.rank - 1] : 1;
    }
    return value.count ? g_memdup2(&value, sizeof value) : NULL;
}

ulm_mat *ulm_mat5_workspace(mat_t *file, size_t bytes, GPtrArray *headers) {
    return g_memdup2(&(ulm_mat){1, 1, .mat = file, .file_bytes = bytes, .headers = headers},
                     sizeof(ulm_mat));
}

ulm_mat *ulm_mat73_workspace(hid_t file) {
    ulm_mat value = {1, 1, .file = file};
    H5Rcreate(&value.object, file, "/", H5R_OBJECT, -1);
    return g_memdup2(&value, sizeof value);
}

void ulm_mat_free(ulm_mat *value) {
    if (!value)
        return;
    g_clear_pointer(&value->children, g_hash_table_unref);
    g_clear_pointer(&value->headers, g_ptr_array_unref);
    g_free(value->numbers);
    g_free(value);
}

size_t ulm_mat_count(const ulm_mat *value) {
    return value ? value->count : 0;
}

size_t ulm_mat_rows(const ulm_mat *value) {
    return value ? value->rows : 0;
}

static matvar_t *mat5_child(const ulm_mat *parent, size_t index, const char *name) {
    for (guint i = 0; parent->headers && name && i < parent->headers->len; i++)
        if (g_strcmp0(((matvar_t *)parent->headers->pdata[i])->name, name) == 0)
            return parent->headers->pdata[i];
    matvar_t *value = parent->value;
    if (!value || !value->data || value->class_type != (name ? MAT_C_STRUCT : MAT_C_CELL))
        return NULL;
    /* libmatio's own look-ups crash on the gaps that a damaged file leaves. */
    const size_t fields = name ? Mat_VarGetNumberOfFields(value) : 1;
    char *const *names = name ? Mat_VarGetStructFieldnames(value) : NULL;
    size_t field = 0;
    while (name && field < fields && (!names || g_strcmp0(names[field], name) != 0))
        field++;
    const bool stored = field < fields && index < value->nbytes / sizeof(matvar_t *) / fields;
    return stored ? ((matvar_t **)value->data)[index * fields + field] : NULL;
}

static hid_t open_object(const ulm_mat *value) {
    return H5Rdereference2(value->file, H5P_DEFAULT, H5R_OBJECT, &value->object);
}

static ulm_mat *h5_child(const ulm_mat *parent, size_t index, const char *name) {
    g_auto(ulm_h5) object = open_object(parent);
    g_auto(ulm_h5) field = name ? H5Oopen(object, name, H5P_DEFAULT) : H5I_INVALID_HID;
    if (name ? !parent->is_struct_array : !parent->is_cell)
        return from_h5(parent->file, field);
    const hid_t references = name ? field : object;
    const ulm_h5_shape shape = ulm_h5_shape_of(references, ".");
    hsize_t start[H5S_MAX_RANK], one[H5S_MAX_RANK];
    for (int k = shape.rank; k-- > 0; index /= MAX(shape.size[k], 1)) {
        start[k] = index % MAX(shape.size[k], 1);
        one[k] = 1;
    }
    ulm_mat element = {.file = parent->file};
    if (shape.rank == 0 ||
        ulm_h5_read_box(references, H5T_STD_REF_OBJ, start, one, &element.object) < 0)
        return NULL;
    g_auto(ulm_h5) child = open_object(&element);
    return from_h5(parent->file, child);
}

static ulm_mat *child_of(ulm_mat *parent, size_t index, const char *name) {
    if (index >= ulm_mat_count(parent))
        return NULL;
    if (!parent->children)
        parent->children =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)ulm_mat_free);
    g_autofree char *key = g_strdup_printf("%zu %s", index, name ? name : "");
    void *child = NULL;
    if (!g_hash_table_lookup_extended(parent->children, key, NULL, &child)) {
        child = parent->mat ? from_mat5(parent, mat5_child(parent, index, name))
                            : h5_child(parent, index, name);
        g_hash_table_insert(parent->children, g_steal_pointer(&key), child);
    }
    return child;
}

ulm_mat *ulm_mat_field(ulm_mat *value, size_t index, const char *name) {
    return child_of(value, index, name);
}

ulm_mat *ulm_mat_cell(ulm_mat *value, size_t index) {
    return child_of(value, index, NULL);
}

double ulm_mat_number(ulm_mat *value, size_t index, double otherwise) {
    if (index >= ulm_mat_count(value) || value->count > MOST_NUMBERS || value->headers)
        return otherwise;
    if (value->mat) {
        if (!value->value->data && Mat_VarReadDataAll(value->mat, value->value) != 0)
            return otherwise;
        return ulm_mat5_number(value->value, index, otherwise);
    }
    if (!value->numbers) {
        g_auto(ulm_h5) dataset = open_object(value);
        g_autofree double *numbers = g_new0(double, value->count);
        if (H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers) < 0)
            return otherwise;
        value->numbers = g_steal_pointer(&numbers);
    }
    return value->numbers[index];
}

bool ulm_mat_says(ulm_mat *value, const char *text) {
    bool same = ulm_mat_count(value) == strlen(text);
    for (size_t i = 0; same && text[i]; i++) {
        const double letter = ulm_mat_number(value, i, 0);
        same = letter == g_ascii_tolower(text[i]) || letter == g_ascii_toupper(text[i]);
    }
    return same;
}

ulm_status ulm_mat_array(ulm_mat *value, ulm_array **out, ulm_error *err) {
    if (!value)
        return ulm_refuse(err, "is missing or empty");
    if (value->mat)
        return ulm_mat5_array(value->mat, value->value, out, err);
    g_auto(ulm_h5) dataset = open_object(value);
    ULM_TRY(ulm_h5_array(dataset, ".", out, err));
    (*out)->from_matlab = true;
    return ULM_OK;
}
