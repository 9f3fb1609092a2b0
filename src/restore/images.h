/* The solvers' unknowns: eight images side by side, one in each lane. They may be frames, or
 * samples of one frame. No lane has any effect on another. */
#pragma once
#include "base/geometry.h"
#include "base/memory.h"
#include "base/random.h"
#include "kernels/kernels.h"

#define ULM_EACH_LANE(lane) for (int lane = 0; lane < ULM_LANE_FRAMES; lane++)

typedef struct {
    float lane[ULM_LANE_FRAMES];
} ulm_per_lane;

static inline ulm_per_lane ulm_in_all_lanes(double value) {
    ulm_per_lane all;
    ULM_EACH_LANE (l)
        all.lane[l] = (float)value;
    return all;
}

/** The real part of each lane's inner product. */
ulm_per_lane ulm_lanes_dot(const ulm_lanes *a, const ulm_lanes *b, size_t count);

/** Each lane's largest magnitude. */
ulm_per_lane ulm_lanes_peak(const ulm_lanes *a, size_t count);

/** out = a + weight b; `out` may be either. */
void ulm_lanes_add(const ulm_lanes *a, ulm_per_lane weight, const ulm_lanes *b, size_t count,
                   ulm_lanes *out);

/** Takes the threshold off every magnitude, down to 0. */
void ulm_lanes_shrink(ulm_lanes *values, ulm_per_lane threshold, size_t count);

/** White, with a power of 1. */
void ulm_lanes_draw_noise(ulm_random *random, size_t count, ulm_lanes *noise);
