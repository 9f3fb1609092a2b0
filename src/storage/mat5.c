#include "storage/mat5.h"

size_t ulm_mat5_count(const matvar_t *value) {
    size_t count = value && value->rank > 0 && value->dims;
    for (int k = 0; count && k < value->rank; k++)
        count = g_size_checked_mul(&count, count, value->dims[k]) ? count : 0;
    return count;
}

double ulm_mat5_number(const matvar_t *value, size_t index, double otherwise) {
    if (!value->data || value->isComplex || value->class_type < MAT_C_CHAR ||
        value->class_type == MAT_C_SPARSE ||
        (index + 1) * Mat_SizeOf(value->data_type) > value->nbytes)
        return otherwise;
#define AS(type) return (double)((const type *)value->data)[index]
    switch (value->data_type) {
    case MAT_T_DOUBLE:
        AS(double);
    case MAT_T_SINGLE:
        AS(float);
    case MAT_T_INT8:
        AS(int8_t);
    case MAT_T_UINT8:
    case MAT_T_UTF8:
        AS(uint8_t);
    case MAT_T_INT16:
        AS(int16_t);
    case MAT_T_UINT16:
    case MAT_T_UTF16:
        AS(uint16_t);
    case MAT_T_INT32:
        AS(int32_t);
    case MAT_T_UINT32:
        AS(uint32_t);
    case MAT_T_INT64:
        AS(int64_t);
    case MAT_T_UINT64:
        AS(uint64_t);
    default:
        return otherwise;
    }
}

typedef struct {
    ulm_array array;
    mat_t *file;
    matvar_t *value;
} mat5_array;

/* A deflated array has no random access, so it is inflated once and kept. */
static ulm_status read_whole(ulm_array *array, ulm_slab *slab, ulm_error *err) {
    const mat5_array *m = (mat5_array *)array;
    if (!m->value->data && (Mat_VarReadDataAll(m->file, m->value) != 0 || !m->value->data))
        return ulm_refuse(err, "cannot read its samples: the file is damaged");
    const mat_complex_split_t *split = m->value->data;
    ulm_slab_hold_all(array, slab);
    ulm_slab_set(array, slab, array->is_complex ? split->Re : m->value->data,
                 array->is_complex ? split->Im : NULL, ulm_number_size(array->type));
    return ULM_OK;
}

/* Run by run: libmatio 1.5.23 misreads a box of an array with over three axes. */
static ulm_status read_box(ulm_array *array, ulm_slab *slab, ulm_error *err) {
    const mat5_array *m = (mat5_array *)array;
    const ulm_extent *box = &slab->held;
    if (ulm_is_scattered(array, box))
        return read_whole(array, slab, err);
    const size_t size = ulm_number_size(array->type), run = ulm_run_length(array, box),
                 count = ulm_extent_count(array, box);
    char *real = ulm_slab_room(slab, (array->is_complex ? 2 : 1) * count * size),
         *imaginary = real + count * size;
    for (size_t i = 0; i < count / run; i++) {
        mat_complex_split_t split = {real + i * run * size, imaginary + i * run * size};
        if (Mat_VarReadDataLinear(m->file, m->value, array->is_complex ? (void *)&split : split.Re,
                                  (int)ulm_run_start(array, box, i), 1, (int)run) != 0)
            return ulm_refuse(err, "cannot read its samples: the file is damaged");
    }
    ulm_slab_set(array, slab, real, imaginary, size);
    return ULM_OK;
}

ulm_status ulm_mat5_array(mat_t *file, matvar_t *value, ulm_array **out, ulm_error *err) {
    const enum matio_classes classes[] = {MAT_C_INT16, MAT_C_INT32, MAT_C_SINGLE, MAT_C_DOUBLE};
    if (ulm_mat5_count(value) == 0 || value->rank > ULM_MOST_AXES)
        return ulm_refuse(err, "is missing or empty");
    mat5_array m = {
        {.rank = value->rank, .is_complex = value->isComplex, .from_matlab = true}, file, value};
    size_t type = 0;
    while (type < G_N_ELEMENTS(classes) && classes[type] != value->class_type)
        type++;
    if (type == G_N_ELEMENTS(classes))
        return ulm_refuse(err, "must be an array of int16, int32, single or double");
    m.array.type = (ulm_number_type)type;
    for (int k = 0; k < value->rank; k++)
        m.array.size[k] = value->dims[value->rank - 1 - k];
    if (ulm_mat5_count(value) > INT_MAX)
        return ulm_refuse(err, "claims more values than a MAT v5 file can hold");
    const bool whole = value->compression != MAT_COMPRESSION_NONE || value->data;
    m.array.read = whole ? read_whole : read_box;
    m.array.cache_bytes = whole ? ulm_array_bytes(&m.array) : 0;
    *out = g_memdup2(&m, sizeof m);
    return ULM_OK;
}
