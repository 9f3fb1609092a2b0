/* Arrays whose values lie packed in memory or in a file. */
#include "storage/array.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
    ulm_array array;
    const char *values; /* all of them, if they are in memory or mapped */
    int descriptor;
    size_t offset;
    GMappedFile *mapping;
} packed;

static size_t value_size(const ulm_array *array) {
    return ulm_number_size(array->type) * (array->is_complex ? 2 : 1);
}

static void point_at(const ulm_array *array, ulm_slab *slab, const char *values) {
    ulm_slab_set(array, slab, values, values + ulm_number_size(array->type), value_size(array));
}

static ulm_status read_memory(ulm_array *array, ulm_slab *slab, ulm_error *err) {
    (void)err;
    ulm_slab_hold_all(array, slab);
    point_at(array, slab, ((packed *)array)->values);
    return ULM_OK;
}

ulm_array *ulm_array_in_memory(const ulm_array *like, const void *values) {
    packed p = {*like, values};
    p.array.read = read_memory;
    return g_memdup2(&p, sizeof p);
}

static ulm_status read_run(const packed *p, size_t offset, size_t bytes, char *into,
                           ulm_error *err) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t got = pread(p->descriptor, into + done, bytes - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return ulm_refuse(err, "cannot read: %s", got ? g_strerror(errno) : "it ends early");
        done += (size_t)MAX(got, 0);
    }
    return ULM_OK;
}

static ulm_status map_file(packed *p, ulm_slab *slab, ulm_error *err) {
    g_autoptr(GError) failure = NULL;
    if (!p->mapping && !(p->mapping = g_mapped_file_new_from_fd(p->descriptor, false, &failure)))
        return ulm_fail(err, "%s", failure->message);
    p->values = g_mapped_file_get_contents(p->mapping) + p->offset;
    return read_memory(&p->array, slab, err);
}

static ulm_status read_file(ulm_array *array, ulm_slab *slab, ulm_error *err) {
    packed *p = (packed *)array;
    const ulm_extent *box = &slab->held;
    if (ulm_is_scattered(array, box))
        return map_file(p, slab, err);
    const size_t size = value_size(array), run = ulm_run_length(array, box),
                 count = ulm_extent_count(array, box);
    char *into = ulm_slab_room(slab, count * size);
    for (size_t i = 0; i < count / run; i++)
        ULM_TRY(read_run(p, p->offset + ulm_run_start(array, box, i) * size, run * size,
                         into + i * run * size, err));
    point_at(array, slab, into);
    return ULM_OK;
}

static void close_file(ulm_array *array) {
    packed *p = (packed *)array;
    g_clear_pointer(&p->mapping, g_mapped_file_unref);
    close(p->descriptor);
}

ulm_status ulm_array_in_file(const ulm_array *like, const char *path, size_t offset,
                             ulm_array **out, ulm_error *err) {
    packed p = {*like, .descriptor = open(path, O_RDONLY | O_CLOEXEC), .offset = offset};
    if (p.descriptor < 0)
        return ulm_refuse(err, "%s", g_strerror(errno));
    p.array.read = read_file;
    p.array.close = close_file;
    g_autoptr(ulm_array) array = g_memdup2(&p, sizeof p);
    const double length = (double)lseek(p.descriptor, 0, SEEK_END);
    const double needed = (double)offset + ulm_array_bytes(like);
    if (length < needed) {
        g_autofree char *shape = ulm_array_describe(like);
        return ulm_refuse(err, "is cut short: it has %.0f bytes, but %s needs %.0f", length, shape,
                          needed);
    }
    *out = g_steal_pointer(&array);
    return ULM_OK;
}
