/* The kinds of number that recordings store. They keep their kind until they are in the caches. */
#pragma once
#include <stddef.h>

/** Frames are read, and beamformed, so many at a time: one for each lane of a vector. */
enum { ULM_LANE_FRAMES = 8 };

typedef enum { ULM_I16, ULM_I32, ULM_F32, ULM_F64 } ulm_number_type;

static inline size_t ulm_number_size(ulm_number_type type) {
    return type == ULM_I16 ? 2 : type == ULM_F64 ? 8 : 4;
}
