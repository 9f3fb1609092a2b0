/* What the axes of a stored array mean. Every reader comes down to this, so none copies or
 * reorders samples itself. */
#pragma once
#include "base/acquisition.h"
#include "storage/array.h"

/* The first three are ULM_X, ULM_Y and ULM_Z. ULM_IQ is a real and an imaginary part. */
enum { ULM_FRAME = 3, ULM_WAVE, ULM_CHANNEL, ULM_SAMPLE, ULM_IQ, ULM_ROLES };

/** Several may share a stored axis. */
typedef struct {
    size_t count;
    int stored;
    size_t step; /* along the stored axis; 0 if there is no such axis */
    bool reversed;
} ulm_axis;

typedef struct {
    ulm_array *array; /* owned */
    ulm_axis axes[ULM_ROLES];
    ulm_slab slab;
} ulm_layout;

void ulm_layout_clear(ulm_layout *layout);

/** Names the axes, as in "frame wave channel sample*iq", in the order that the array's users list
 *  them. A lone frame or wave may be missing from the array, and "1" skips an axis of that length.
 * `known` has the counts, or 0, that split a shared axis; it may be NULL. */
ulm_status ulm_layout_name_axes(ulm_layout *layout, const char *names, const size_t *known,
                                ulm_error *err);

static inline bool ulm_layout_has_channels(const ulm_layout *layout) {
    return layout->axes[ULM_SAMPLE].step > 0;
}

static inline bool ulm_layout_is_complex(const ulm_layout *layout) {
    return layout->array->is_complex || layout->axes[ULM_IQ].step > 0;
}

/** Whether reading frames one by one costs no more than reading them together. */
static inline bool ulm_layout_keeps_frames_apart(const ulm_layout *layout) {
    return layout->axes[ULM_FRAME].stored == 0 && layout->array->cache_bytes == 0;
}

/** The memory that reading takes. */
double ulm_layout_bytes(const ulm_layout *layout);

/** Fills all of the view but its columns and its sign; it is valid until the next read. */
ulm_status ulm_layout_read_channels(ulm_layout *layout, ulm_channel_request request,
                                    ulm_channel_view *view, ulm_error *err);

/** Fills the target with the frames from `first` on. */
ulm_status ulm_layout_read_volumes(ulm_layout *layout, size_t first, bool conjugate,
                                   const ulm_volumes *target, ulm_error *err);
