/* An array of samples wherever it is stored, read a box at a time in its own type and order. */
#pragma once
#include "base/error.h"
#include "base/number_type.h"

#include <glib.h>

enum { ULM_MOST_AXES = 6 };

typedef struct {
    size_t start[ULM_MOST_AXES], count[ULM_MOST_AXES];
} ulm_extent;

typedef struct ulm_array ulm_array;

/** A box of an array, in memory. Starts zeroed, and serves one array until it is cleared. */
typedef struct {
    ulm_extent held;
    const char *parts[2];            /* real and imaginary, at the box's start; or NULL */
    ptrdiff_t stride[ULM_MOST_AXES]; /* in bytes */
    char *buffer;
    size_t capacity;
} ulm_slab;

/** Each kind of storage extends this struct. */
struct ulm_array {
    int rank;
    size_t size[ULM_MOST_AXES]; /* slowest axis first, as everywhere here */
    ulm_number_type type;
    bool is_complex;
    bool from_matlab;   /* whose users list the axes fastest first */
    double cache_bytes; /* that reading takes, beside the slab */
    /** Makes the slab hold its `held`, or more. */
    ulm_status (*read)(ulm_array *array, ulm_slab *slab, ulm_error *err);
    void (*close)(ulm_array *array); /* may be NULL */
};

/** One with its sizes still to be set. */
static inline ulm_array ulm_array_of_type(ulm_sample_type type, int rank) {
    const ulm_number_type numbers[] = {ULM_I16, ULM_I32, ULM_F32, ULM_F64, ULM_F32, ULM_F64};
    return (ulm_array){rank, .type = numbers[type - ULM_INT16],
                       .is_complex = type >= ULM_COMPLEX64};
}

void ulm_array_free(ulm_array *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ulm_array, ulm_array_free)

/** Reads the box unless the slab has it already. Gives where its real and imaginary parts start. */
ulm_status ulm_array_view(ulm_array *array, const ulm_extent *box, ulm_slab *slab,
                          const char *parts[2], ulm_error *err);
void ulm_slab_clear(ulm_slab *slab);

/** As a double, which no header can overflow. */
double ulm_array_bytes(const ulm_array *array);

/** Such as "70 x 65 x 200 of complex float32", in the order that the file's users know. */
char *ulm_array_describe(const ulm_array *array);

/** Borrows packed values, of the rank, size and type in `like`. Complex ones are interleaved. */
ulm_array *ulm_array_in_memory(const ulm_array *like, const void *values);

/** The same for values that lie in a file, from `offset` on. */
ulm_status ulm_array_in_file(const ulm_array *like, const char *path, size_t offset,
                             ulm_array **out, ulm_error *err);

/* For the kinds of storage. ------------------------------------------------------------------- */

size_t ulm_extent_count(const ulm_array *array, const ulm_extent *box);

/** The values that a box has in a row, in the packed array; and where run `index` of them starts.
 */
size_t ulm_run_length(const ulm_array *array, const ulm_extent *box);
size_t ulm_run_start(const ulm_array *array, const ulm_extent *box, size_t index);

/** Whether the runs are so short, as when frames are the fastest axis, that calls would dominate.
 */
bool ulm_is_scattered(const ulm_array *array, const ulm_extent *box);

/** The slab's own buffer, with at least this size. */
char *ulm_slab_room(ulm_slab *slab, size_t bytes);

/** Says that the slab's box lies packed at these places, with its values `step` bytes apart. */
void ulm_slab_set(const ulm_array *array, ulm_slab *slab, const void *real, const void *imaginary,
                  size_t step);

/** Widens the slab's box to the whole array. */
void ulm_slab_hold_all(const ulm_array *array, ulm_slab *slab);
