#include "sweep/frames.h"

#include <string.h>

void ulm_sweep_landmark(const ulm_grid *grid, int which, double at[3]) {
    const double shares[][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 1}, {0.5, 0.5}};
    const double *share = shares[MIN(which, ULM_SWEEP_CENTRE)];
    at[ULM_X] = ulm_grid_at(grid, ULM_X, share[0] * (grid->size[ULM_X] - 1));
    at[ULM_Y] = 0;
    at[ULM_Z] = ulm_grid_at(grid, ULM_Z, share[1] * (grid->size[ULM_Z] - 1));
}

void ulm_sweep_find_live(ulm_sweep_frames *frames) {
    const size_t pixels = ulm_sweep_pixels(frames);
    const float *first = frames->pixels;
    bool *live = frames->live = g_new0(bool, pixels);
    for (size_t f = 1; f < frames->count; f++)
        for (size_t i = 0; i < pixels; i++)
            live[i] |= first[f * pixels + i] != first[i];
}

void ulm_sweep_frames_clear(ulm_sweep_frames *frames) {
    g_free(frames->pixels);
    g_free(frames->live);
    *frames = (ulm_sweep_frames){0};
}

/* Sums afresh, as a running sum would leave a bright echo's rounding error in the dark. */
static void sum_along(float *values, size_t length, size_t stride, size_t reach, float *copy) {
    const size_t count = length * stride;
    memcpy(copy, values, count * sizeof *copy);
    for (size_t by = stride; by <= reach * stride && by < count; by += stride) {
        for (size_t i = by; i < count; i++)
            values[i] += copy[i - by];
        for (size_t i = by; i < count; i++)
            values[i - by] += copy[i];
    }
}

void ulm_sum_around(float *values, const int size[3], const int reach[3]) {
    const size_t count = (size_t)size[0] * (size_t)size[1] * (size_t)size[2];
    g_autofree float *copy = g_new(float, count);
    size_t stride = 1;
    ULM_EACH_AXIS (k) {
        const size_t length = (size_t)size[k];
        for (size_t start = 0; reach[k] > 0 && start < count; start += length * stride)
            sum_along(values + start, length, stride, (size_t)reach[k], copy);
        stride *= length;
    }
}
