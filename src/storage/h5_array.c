#include "storage/h5_array.h"

#include "base/geometry.h"

#include <string.h>

static const double largest_cache = 1 << 30;

typedef struct {
    ulm_array array;
    ulm_h5 file, type;
    int n_datasets;
    hobj_ref_t references[2];
    ulm_h5 datasets[2];          /* opened at the first read, which shows what cache they need */
    hsize_t chunk[H5S_MAX_RANK]; /* zeros if there are none */
} h5_array;

/* A compressed chunk that the next read needs too must not be inflated again. */
static void open_datasets(h5_array *h, const ulm_extent *box) {
    double bytes = (double)H5Tget_size(h->type);
    for (int k = 0; k < h->array.rank; k++) {
        const size_t chunk = MAX(h->chunk[k], 1), along = ulm_divide_up(h->array.size[k], chunk);
        bytes *= (double)(MIN(ulm_divide_up(box->count[k] - 1, chunk) + 1, along) * chunk);
    }
    g_auto(ulm_h5) access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, 100003, (size_t)CLAMP(1.1 * bytes, 32 << 20, largest_cache), 0);
    for (int i = 0; i < h->n_datasets; i++)
        h->datasets[i] = H5Rdereference2(h->file, access, H5R_OBJECT, &h->references[i]);
}

static ulm_status read_box(ulm_array *array, ulm_slab *slab, ulm_error *err) {
    h5_array *h = (h5_array *)array;
    if (h->datasets[0] <= 0)
        open_datasets(h, &slab->held);
    const size_t step = H5Tget_size(h->type), bytes = ulm_extent_count(array, &slab->held) * step;
    char *into = ulm_slab_room(slab, (size_t)h->n_datasets * bytes);
    hsize_t start[ULM_MOST_AXES], count[ULM_MOST_AXES];
    for (int k = 0; k < ULM_MOST_AXES; k++) {
        start[k] = slab->held.start[k];
        count[k] = slab->held.count[k];
    }
    for (int i = 0; i < h->n_datasets; i++)
        if (ulm_h5_read_box(h->datasets[i], h->type, start, count, into + (size_t)i * bytes) < 0)
            return ulm_refuse(err, "cannot read its samples: %s", ulm_h5_cause());
    ulm_slab_set(array, slab, into, into + (h->n_datasets > 1 ? bytes : step / 2), step);
    return ULM_OK;
}

static void close_array(ulm_array *array) {
    h5_array *h = (h5_array *)array;
    ulm_h5_close(&h->datasets[0]);
    ulm_h5_close(&h->datasets[1]);
    ulm_h5_close(&h->type);
    ulm_h5_close(&h->file);
}

/* HDF5 converts any other number to float. */
static hid_t native_number(hid_t stored, ulm_number_type *type) {
    const hid_t natives[] = {H5T_NATIVE_INT16, H5T_NATIVE_INT32, H5T_NATIVE_FLOAT,
                             H5T_NATIVE_DOUBLE};
    *type = ULM_F32;
    for (size_t i = 0; i < G_N_ELEMENTS(natives); i++)
        *type = H5Tequal(stored, natives[i]) > 0 ? (ulm_number_type)i : *type;
    const H5T_class_t class = H5Tget_class(stored);
    return class == H5T_INTEGER || class == H5T_FLOAT ? H5Tcopy(natives[*type]) : H5I_INVALID_HID;
}

/* By the members' own names: with any others HDF5 would read nothing, and call that success. */
static hid_t native_pair(hid_t stored, ulm_number_type *type) {
    const char *const names[][2] = {{"r", "i"}, {"real", "imag"}, {"re", "im"}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const int real = H5Tget_member_index(stored, names[i][0]);
        if (real < 0 || H5Tget_member_index(stored, names[i][1]) < 0)
            continue;
        g_auto(ulm_h5) member = H5Tget_member_type(stored, (unsigned)real);
        g_auto(ulm_h5) number = native_number(member, type);
        if (number < 0)
            break;
        const hid_t pair = H5Tcreate(H5T_COMPOUND, 2 * ulm_number_size(*type));
        H5Tinsert(pair, names[i][0], 0, number);
        H5Tinsert(pair, names[i][1], ulm_number_size(*type), number);
        return pair;
    }
    return H5I_INVALID_HID;
}

static ulm_status check_storage(h5_array *h, hid_t dataset, ulm_error *err) {
    g_auto(ulm_h5) layout = H5Dget_create_plist(dataset);
    for (int i = 0; i < H5Pget_nfilters(layout); i++) {
        char name[64] = "";
        const H5Z_filter_t filter = H5Pget_filter2(layout, (unsigned)i, &(unsigned){0},
                                                   &(size_t){0}, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return ulm_refuse(err,
                              "is compressed with filter %d (%s): set HDF5_PLUGIN_PATH to its "
                              "plug-in",
                              filter, name);
    }
    if (H5Pget_layout(layout) != H5D_CHUNKED || H5Pget_chunk(layout, H5S_MAX_RANK, h->chunk) < 0)
        return ULM_OK;
    const double share = (double)(2 * h->chunk[0] + 8) / (double)MAX(h->array.size[0], 1);
    h->array.cache_bytes = fmin(ulm_array_bytes(&h->array) * fmin(share, 1), largest_cache);
    return ULM_OK;
}

static ulm_status describe(h5_array *h, hid_t place, const char *name, ulm_error *err) {
    const ulm_h5_shape shape = ulm_h5_shape_of(place, name);
    g_auto(ulm_h5) dataset = H5Dopen2(place, name, H5P_DEFAULT), stored = H5Dget_type(dataset);
    if (dataset < 0)
        return ulm_refuse(err, "is missing, or is not an array");
    if (shape.rank < 1 || shape.rank > ULM_MOST_AXES)
        return ulm_refuse(err, "has %d axes", shape.rank);
    const bool paired = H5Tget_class(stored) == H5T_COMPOUND;
    h->type = paired ? native_pair(stored, &h->array.type) : native_number(stored, &h->array.type);
    if (h->type < 0 || (paired && h->n_datasets > 1))
        return ulm_refuse(err,
                          "must hold numbers, or complex pairs named r and i or real and imag");
    h->array.is_complex = paired || h->n_datasets > 1;
    h->array.rank = shape.rank;
    for (int k = 0; k < shape.rank; k++)
        h->array.size[k] = shape.size[k];
    return check_storage(h, dataset, err);
}

/* Values that lie packed in the file are read faster without HDF5. */
static bool open_in_place(const h5_array *h, hid_t place, const char *name, ulm_array **out) {
    g_auto(ulm_h5) dataset = H5Dopen2(place, name, H5P_DEFAULT), stored = H5Dget_type(dataset);
    const haddr_t offset = H5Dget_offset(dataset);
    char path[PATH_MAX];
    ulm_error ignored;
    return h->n_datasets == 1 && offset != HADDR_UNDEF && H5Dget_storage_size(dataset) > 0 &&
           H5Tequal(stored, h->type) > 0 && H5Fget_name(dataset, path, sizeof path) > 0 &&
           offset % ulm_number_size(h->array.type) == 0 &&
           ulm_array_in_file(&h->array, path, offset, out, &ignored) == ULM_OK;
}

ulm_status ulm_h5_array(hid_t place, const char *name, ulm_array **out, ulm_error *err) {
    g_autofree char *real = g_strconcat(name, "/real", NULL);
    g_autofree char *imaginary = g_strconcat(name, "/imag", NULL);
    const bool split = ulm_h5_has(place, real);
    const char *const names[2] = {split ? real : name, imaginary};
    g_autoptr(ulm_array) array = g_malloc0(sizeof(h5_array));
    h5_array *h = (h5_array *)array;
    *h = (h5_array){{.read = read_box, .close = close_array}, .n_datasets = split ? 2 : 1};
    const ulm_status described = describe(h, place, names[0], err);
    ULM_TRY(g_str_equal(name, ".") ? described : ulm_error_at(described, name, err));
    const ulm_h5_shape one = ulm_h5_shape_of(place, real),
                       other = ulm_h5_shape_of(place, imaginary);
    if (split && memcmp(one.size, other.size, sizeof one.size) != 0)
        return ulm_refuse(err, "%s and %s differ in shape", real, imaginary);
    if (open_in_place(h, place, names[0], out))
        return ULM_OK;
    for (int i = 0; i < (split ? 2 : 1); i++) {
        g_auto(ulm_h5) dataset = H5Dopen2(place, names[i], H5P_DEFAULT);
        H5Rcreate(&h->references[i], dataset, ".", H5R_OBJECT, -1);
        if (i == 0) /* a link may lead to another file */
            h->file = H5Iget_file_id(dataset);
    }
    *out = g_steal_pointer(&array);
    return ULM_OK;
}
