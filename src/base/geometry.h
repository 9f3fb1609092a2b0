/* Grids, boxes and volumes. Vectors are (x, y, z) with z away from the probe; in memory x runs
 * fastest. */
#pragma once
#include <complex.h>
#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ULM_X, ULM_Y, ULM_Z };
#define ULM_EACH_AXIS(axis) for (int axis = 0; axis < 3; axis++)

/** Visits the rows of a box, in memory order. */
#define ULM_EACH_ROW(box, y, z)                                                                    \
    for (int z = (box).low[2]; z < (box).low[2] + (box).size[2]; z++)                              \
        for (int y = (box).low[1]; y < (box).low[1] + (box).size[1]; y++)

typedef struct {
    double origin_m[3]; /* centre of the first voxel */
    double step_m[3];
    int size[3];
} ulm_grid;

/** Some voxels of a grid. */
typedef struct {
    int low[3], size[3];
} ulm_box;

/** Frames of one box, borrowed: (frame, component, z, y, x). */
typedef struct {
    float complex *iq;
    ulm_box box;
    size_t frames, components;
    bool on_gpu;
} ulm_volumes;

static inline double ulm_square(double value) {
    return value * value;
}

static inline float ulm_power(float complex value) {
    return crealf(value) * crealf(value) + cimagf(value) * cimagf(value);
}

/** exp(i 2 pi cycles) */
static inline double complex ulm_turn(double cycles) {
    return cos(2 * M_PI * cycles) + I * sin(2 * M_PI * cycles);
}

static inline double ulm_dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline double ulm_length(const double a[3]) {
    return sqrt(ulm_dot(a, a));
}

static inline double ulm_distance(const double a[3], const double b[3]) {
    return ulm_length((double[]){a[0] - b[0], a[1] - b[1], a[2] - b[2]});
}

/** Scales it to length 1, unless it has none. */
static inline void ulm_normalize(double a[3]) {
    const double length = ulm_length(a);
    ULM_EACH_AXIS (k)
        a[k] /= length > 0 ? length : 1;
}

static inline void ulm_cross(const double a[3], const double b[3], double out[3]) {
    ULM_EACH_AXIS (k)
        out[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
}

static inline size_t ulm_divide_up(size_t count, size_t by) {
    return (count + by - 1) / by;
}

/** Where part `index` starts when `count` things are cut evenly into `parts`. */
static inline size_t ulm_share(size_t count, size_t index, size_t parts) {
    return count * index / parts;
}

static inline double ulm_grid_at(const ulm_grid *grid, int axis, double index) {
    return grid->origin_m[axis] + index * grid->step_m[axis];
}

static inline bool ulm_is_planar(const ulm_grid *grid) {
    return grid->size[0] == 1 || grid->size[1] == 1 || grid->size[2] == 1;
}

static inline ulm_box ulm_grid_box(const ulm_grid *grid) {
    return (ulm_box){.size = {grid->size[0], grid->size[1], grid->size[2]}};
}

static inline size_t ulm_box_voxels(ulm_box box) {
    return (size_t)box.size[0] * (size_t)box.size[1] * (size_t)box.size[2];
}

/** The place of grid voxel (x, y, z) in an array that holds just the box. */
static inline size_t ulm_box_index(ulm_box box, int x, int y, int z) {
    const size_t row = (size_t)(z - box.low[2]) * (size_t)box.size[1] + (size_t)(y - box.low[1]);
    return row * (size_t)box.size[0] + (size_t)(x - box.low[0]);
}

static inline size_t ulm_frame_stride(const ulm_volumes *volumes) {
    return volumes->components * ulm_box_voxels(volumes->box);
}

static inline float complex *ulm_volume(const ulm_volumes *volumes, size_t frame,
                                        size_t component) {
    return volumes->iq + (frame * volumes->components + component) * ulm_box_voxels(volumes->box);
}

/** Some of the frames, as a view. */
static inline ulm_volumes ulm_volumes_part(const ulm_volumes *all, size_t first, size_t count) {
    return (ulm_volumes){ulm_volume(all, first, 0), all->box, count, all->components, all->on_gpu};
}

/** The voxels in both; no voxels if there are none. */
ulm_box ulm_box_overlap(ulm_box a, ulm_box b);
ulm_box ulm_box_grow(ulm_box box, const int margin[3]);

/** Copies the voxels of `part` between arrays that hold different boxes. */
void ulm_box_copy(ulm_box part, const float complex *from, ulm_box from_box, float complex *to,
                  ulm_box to_box);

/** Part `index`, counted with x fastest, of a grid of `size` cut evenly into `parts` per axis. */
ulm_box ulm_box_part(const int size[3], const int parts[3], size_t index);
