/* The layout of a working volume: a box with zeros all round, so that a voxel's neighbours and an
 * interpolator's taps lie at fixed offsets and need no bounds checks. */
#pragma once
#include "base/geometry.h"
#include "kernels/kernels.h"

enum { ULM_CANVAS_PAD = 6, ULM_LARGEST_REACH = 24 };

typedef struct {
    ulm_box box;
    /* 0 across a box one voxel thick, where every tap and neighbour is then the voxel itself. */
    size_t stride[3];
    size_t first;  /* the index of box.low */
    size_t length; /* of the whole array */
} ulm_canvas;

/** A layout for `box`, which must be no larger than `room` along any axis. */
ulm_canvas ulm_canvas_for(ulm_box box, const int room[3]);

/** One without the zeros, for an array that holds just the box. */
static inline ulm_canvas ulm_bare_canvas(ulm_box box) {
    const size_t row = (size_t)box.size[ULM_X], plane = row * (size_t)box.size[ULM_Y];
    return (ulm_canvas){box, {1, box.size[ULM_Y] > 1 ? row : 0, box.size[ULM_Z] > 1 ? plane : 0}};
}

static inline size_t ulm_canvas_index(const ulm_canvas *canvas, int x, int y, int z) {
    const int *low = canvas->box.low;
    return canvas->first + (size_t)(x - low[ULM_X]) + (size_t)(y - low[ULM_Y]) * canvas->stride[1] +
           (size_t)(z - low[ULM_Z]) * canvas->stride[2];
}

void ulm_canvas_voxel(const ulm_canvas *canvas, size_t index, int voxel[3]);

/** Copies the voxels of `part` to an array that holds just them. */
void ulm_canvas_copy_out(const ulm_canvas *canvas, const float complex *volume, ulm_box part,
                         float complex *out);

/** The volume between its voxels. Outside the box it is 0. */
void ulm_canvas_sample(const ulm_kernels *kernels, const ulm_canvas *canvas,
                       const float complex *volume, const double at[3], ulm_local_shape *shape);

/** For every voxel v of `part`: to(v) += gain from(v + offset). The points v + offset must lie
 *  within a voxel of from's box, and `part` be no wider than a PSF of the largest reach. */
void ulm_canvas_add_shifted(const ulm_kernels *kernels, const ulm_canvas *from_canvas,
                            const float complex *from, const ulm_canvas *to_canvas,
                            float complex *to, ulm_box part, const double offset[3],
                            float complex gain);
