#include "storage/array.h"

#include "base/memory.h"

#include <string.h>

void ulm_array_free(ulm_array *array) {
    if (array && array->close)
        array->close(array);
    g_free(array);
}

static bool holds(const ulm_array *array, const ulm_slab *slab, const ulm_extent *box) {
    bool inside = slab->parts[0] != NULL;
    for (int k = 0; k < array->rank; k++)
        inside &= box->start[k] >= slab->held.start[k] &&
                  box->start[k] + box->count[k] <= slab->held.start[k] + slab->held.count[k];
    return inside;
}

ulm_status ulm_array_view(ulm_array *array, const ulm_extent *box, ulm_slab *slab,
                          const char *parts[2], ulm_error *err) {
    for (int k = 0; k < array->rank; k++)
        if (box->start[k] + box->count[k] > array->size[k])
            return ulm_refuse(err, "holds fewer samples than when the job began");
    if (!holds(array, slab, box)) {
        slab->held = *box;
        slab->parts[0] = NULL;
        ULM_TRY(array->read(array, slab, err));
    }
    ptrdiff_t offset = 0;
    for (int k = 0; k < array->rank; k++)
        offset += (ptrdiff_t)(box->start[k] - slab->held.start[k]) * slab->stride[k];
    for (int part = 0; part < 2; part++)
        parts[part] = slab->parts[part] ? slab->parts[part] + offset : NULL;
    return ULM_OK;
}

void ulm_slab_clear(ulm_slab *slab) {
    g_free(slab->buffer);
    *slab = (ulm_slab){0};
}

double ulm_array_bytes(const ulm_array *array) {
    double bytes = (double)ulm_number_size(array->type) * (array->is_complex ? 2 : 1);
    for (int k = 0; k < array->rank; k++)
        bytes *= (double)array->size[k];
    return bytes;
}

char *ulm_array_describe(const ulm_array *array) {
    const char *const types[] = {"int16", "int32", "float32", "float64"};
    GString *text = g_string_new("");
    for (int k = 0; k < array->rank; k++)
        g_string_append_printf(text, "%s%zu", k ? " x " : "",
                               array->size[array->from_matlab ? array->rank - 1 - k : k]);
    g_string_append_printf(text, " of %s%s", array->is_complex ? "complex " : "",
                           types[array->type]);
    return g_string_free(text, false);
}

size_t ulm_extent_count(const ulm_array *array, const ulm_extent *box) {
    size_t count = 1;
    for (int k = 0; k < array->rank; k++)
        count *= box->count[k];
    return count;
}

size_t ulm_run_length(const ulm_array *array, const ulm_extent *box) {
    size_t run = box->count[array->rank - 1];
    for (int k = array->rank - 1; k > 0 && box->count[k] == array->size[k]; k--)
        run *= box->count[k - 1];
    return run;
}

size_t ulm_run_start(const ulm_array *array, const ulm_extent *box, size_t index) {
    size_t start = 0, stride = 1, rest = index * ulm_run_length(array, box);
    for (int k = array->rank; k-- > 0; stride *= array->size[k]) {
        start += (box->start[k] + rest % box->count[k]) * stride;
        rest /= box->count[k];
    }
    return start;
}

bool ulm_is_scattered(const ulm_array *array, const ulm_extent *box) {
    const size_t run = ulm_run_length(array, box);
    return run * ulm_number_size(array->type) < 512 && run < ulm_extent_count(array, box);
}

char *ulm_slab_room(ulm_slab *slab, size_t bytes) {
    if (bytes > slab->capacity) {
        g_free(slab->buffer);
        slab->buffer = ulm_buffer(bytes, 1);
        slab->capacity = bytes;
    }
    return slab->buffer;
}

void ulm_slab_set(const ulm_array *array, ulm_slab *slab, const void *real, const void *imaginary,
                  size_t step) {
    slab->parts[0] = real;
    slab->parts[1] = array->is_complex ? imaginary : NULL;
    for (int k = array->rank; k-- > 0; step *= slab->held.count[k])
        slab->stride[k] = (ptrdiff_t)step;
}

void ulm_slab_hold_all(const ulm_array *array, ulm_slab *slab) {
    slab->held = (ulm_extent){0};
    memcpy(slab->held.count, array->size, sizeof array->size);
}
