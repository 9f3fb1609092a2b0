#include "localize/canvas.h"

enum { LARGEST_PART = 2 * ULM_LARGEST_REACH + 1 };

ulm_canvas ulm_canvas_for(ulm_box box, const int room[3]) {
    ulm_canvas canvas = {.box = box, .length = 1};
    ULM_EACH_AXIS (k) {
        /* Rows are read as whole vectors, so x is padded even when flat. */
        const bool padded = k == ULM_X || room[k] > 1;
        canvas.stride[k] = padded ? canvas.length : 0;
        canvas.first += ULM_CANVAS_PAD * canvas.stride[k];
        canvas.length *= padded ? (size_t)room[k] + 2 * (size_t)ULM_CANVAS_PAD : 1;
    }
    canvas.length += 3 * (size_t)ULM_TAPS;
    return canvas;
}

void ulm_canvas_voxel(const ulm_canvas *canvas, size_t index, int voxel[3]) {
    for (int k = 2; k >= 0; k--) {
        const size_t stride = canvas->stride[k];
        voxel[k] = canvas->box.low[k] + (stride ? (int)(index / stride) - ULM_CANVAS_PAD : 0);
        index = stride ? index % stride : index;
    }
}

void ulm_canvas_copy_out(const ulm_canvas *canvas, const float complex *volume, ulm_box part,
                         float complex *out) {
    const int x = part.low[ULM_X];
    ULM_EACH_ROW (part, y, z)
        memcpy(out + ulm_box_index(part, x, y, z), volume + ulm_canvas_index(canvas, x, y, z),
               (size_t)part.size[ULM_X] * sizeof *out);
}

static const float complex *first_tap(const ulm_kernels *kernels, const ulm_canvas *canvas,
                                      const float complex *volume, const double at[3],
                                      ulm_taps taps[3]) {
    int first[3];
    ULM_EACH_AXIS (k) {
        const int shifted = (int)(at[k] + (1 << 20)); /* floor(), without the call */
        kernels->taps_at((float)(at[k] - (shifted - (1 << 20))), &taps[k]);
        first[k] = shifted - (1 << 20) - ULM_TAPS_BEFORE;
    }
    return volume + ulm_canvas_index(canvas, first[0], first[1], first[2]);
}

static ulm_strides strides_of(const ulm_canvas *canvas) {
    return (ulm_strides){canvas->stride[ULM_Y], canvas->stride[ULM_Z]};
}

void ulm_canvas_sample(const ulm_kernels *kernels, const ulm_canvas *canvas,
                       const float complex *volume, const double at[3], ulm_local_shape *shape) {
    ULM_EACH_AXIS (k)
        if (!(at[k] >= canvas->box.low[k] - 1 &&
              at[k] <= canvas->box.low[k] + canvas->box.size[k])) {
            *shape = (ulm_local_shape){0};
            return;
        }
    ulm_taps taps[3];
    kernels->interpolate(first_tap(kernels, canvas, volume, at, taps), strides_of(canvas), taps,
                         shape);
}

// NOLINTBEGIN(readability-non-const-parameter): `to` is written through the shift
void ulm_canvas_add_shifted(const ulm_kernels *kernels, const ulm_canvas *from_canvas,
                            const float complex *from, const ulm_canvas *to_canvas,
                            float complex *to, ulm_box part, const double offset[3],
                            float complex gain) {
    if (ulm_box_voxels(part) == 0)
        return;
    _Alignas(64) float scratch[ULM_SHIFT_SCRATCH(LARGEST_PART, LARGEST_PART)];
    g_assert(part.size[ULM_X] <= LARGEST_PART && part.size[ULM_Y] <= LARGEST_PART);
    const double at[3] = {part.low[0] + offset[0], part.low[1] + offset[1],
                          part.low[2] + offset[2]};
    ulm_taps taps[3];
    const ulm_shift shift = {first_tap(kernels, from_canvas, from, at, taps),
                             to +
                                 ulm_canvas_index(to_canvas, part.low[0], part.low[1], part.low[2]),
                             strides_of(from_canvas),
                             strides_of(to_canvas),
                             {part.size[0], part.size[1], part.size[2]},
                             gain,
                             scratch};
    kernels->add_shifted(&shift, taps);
}
// NOLINTEND(readability-non-const-parameter)
