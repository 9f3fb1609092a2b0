#include "sweep/volume.h"

#include "base/memory.h"

#include <string.h>

static double travel_of(const ulm_grid *grid, const ulm_affine *pose, int landmark) {
    double at[3], from[3], to[3];
    ulm_sweep_landmark(grid, landmark, at);
    ulm_affine_apply(pose - 1, at, from);
    ulm_affine_apply(pose, at, to);
    return ulm_distance(from, to);
}

double ulm_sweep_length(const ulm_grid *grid, const ulm_affine *poses, size_t frames) {
    double length_m = 0;
    for (size_t f = 1; f < frames; f++)
        length_m += travel_of(grid, &poses[f], ULM_SWEEP_CENTRE);
    return length_m;
}

static ulm_status choose_grid(const ulm_sweep_frames *frames, const ulm_affine *poses,
                              double step_m, double most_bytes, ulm_grid *grid, ulm_error *err) {
    double sizes[3];
    ULM_EACH_AXIS (k) {
        double low = INFINITY, high = -INFINITY;
        for (size_t i = 0; i < 4 * frames->count; i++) {
            double at[3], to[3];
            ulm_sweep_landmark(&frames->grid, (int)(i % 4), at);
            ulm_affine_apply(&poses[i / 4], at, to);
            low = fmin(low, to[k]);
            high = fmax(high, to[k]);
        }
        /* Off the pixels' own lattice, where rounding would decide their voxel. */
        grid->origin_m[k] = low + step_m / 4;
        grid->step_m[k] = step_m;
        sizes[k] = floor((high - low) / step_m + 0.26) + 1;
    }
    const double bytes = (3 * sizeof(float) + 1) * sizes[0] * sizes[1] * sizes[2];
    if (!(bytes < most_bytes && fmax(sizes[0], fmax(sizes[1], sizes[2])) <= INT16_MAX))
        return ulm_refuse(err,
                          "a volume of %.0f x %.0f x %.0f voxels is too large for memory: raise "
                          "volume.step_mm, or check the poses' units",
                          sizes[0], sizes[1], sizes[2]);
    ULM_EACH_AXIS (k)
        grid->size[k] = (int)sizes[k];
    return ULM_OK;
}

static void add_frame(const ulm_sweep_frames *frames, size_t frame, const ulm_affine *pose,
                      const ulm_sweep_volume *v, float *counts) {
    const ulm_grid *in = &frames->grid, *out = &v->grid;
    const float *pixels = frames->pixels + frame * ulm_sweep_pixels(frames);
    const ulm_box box = ulm_grid_box(out);
    size_t i = 0;
    for (int z = 0; z < in->size[ULM_Z]; z++) {
        double start[3], along[3];
        ulm_affine_apply(pose, (double[]){in->origin_m[ULM_X], 0, ulm_grid_at(in, ULM_Z, z)},
                         start);
        ULM_EACH_AXIS (k) {
            start[k] = (start[k] - out->origin_m[k]) / out->step_m[k] + 0.5;
            along[k] = pose->rows[k][ULM_X] * in->step_m[ULM_X] / out->step_m[k];
        }
        for (int x = 0; x < in->size[ULM_X]; x++, i++) {
            if (!frames->live[i])
                continue;
            const size_t at =
                ulm_box_index(box, (int)(start[0] + x * along[0]), (int)(start[1] + x * along[1]),
                              (int)(start[2] + x * along[2]));
            v->values[at] += pixels[i];
            counts[at]++;
        }
    }
}

/* Interpolates along one axis across the short gaps between seen voxels. The shorter the gap, the
 * more it weighs against the other axes. */
static void bridge(const ulm_sweep_volume *v, int axis, size_t most, float *weights) {
    const size_t count = ulm_box_voxels(ulm_grid_box(&v->grid));
    const size_t length = (size_t)v->grid.size[axis];
    size_t stride = 1;
    for (int k = 0; k < axis; k++)
        stride *= (size_t)v->grid.size[k];
    g_autofree size_t *lasts = g_new(size_t, stride); /* one more than the last seen place */
    for (size_t start = 0; start < count; start += length * stride) {
        memset(lasts, 0, stride * sizeof *lasts);
        for (size_t place = 0, at = start; place < length; place++)
            for (size_t line = 0; line < stride; line++, at++) {
                if (v->origin[at] != ULM_VOXEL_SEEN)
                    continue;
                const size_t gap = lasts[line] ? place + 1 - lasts[line] : 0;
                for (size_t back = 1; back < gap && gap <= most; back++) {
                    const float share = (float)back / (float)gap, weight = 1 / (float)(gap * gap);
                    v->values[at - back * stride] +=
                        weight *
                        ((1 - share) * v->values[at] + share * v->values[at - gap * stride]);
                    weights[at - back * stride] += weight;
                }
                lasts[line] = place + 1;
            }
    }
}

ulm_status ulm_sweep_compound(const ulm_sweep_frames *frames, const ulm_affine *poses,
                              ulm_compounding_choice choice, double most_bytes, ulm_sweep_volume *v,
                              ulm_error *err) {
    const double *pixel_m = frames->grid.step_m;
    const double coarser_m = fmax(fabs(pixel_m[ULM_X]), fabs(pixel_m[ULM_Z]));
    const double step_m = isnan(choice.step_m) ? 2 * coarser_m : choice.step_m;
    double gap_m = coarser_m;
    for (size_t i = 4; i < 4 * frames->count; i++)
        gap_m = fmax(gap_m, travel_of(&frames->grid, &poses[i / 4], (int)(i % 4)));
    gap_m = isnan(choice.max_gap_m) ? 2 * gap_m + step_m : choice.max_gap_m;
    ULM_TRY(choose_grid(frames, poses, step_m, most_bytes, &v->grid, err));
    const size_t count = ulm_box_voxels(ulm_grid_box(&v->grid));
    g_autofree float *weights = ULM_BUFFER(float, count);
    v->values = ULM_BUFFER(float, count);
    v->origin = ULM_BUFFER(uint8_t, count);
    for (size_t f = 0; f < frames->count; f++)
        add_frame(frames, f, &poses[f], v, weights);
    for (int pass = ULM_VOXEL_SEEN; pass <= ULM_VOXEL_FILLED; pass++) {
        for (int k = 0; k < 3 && pass == ULM_VOXEL_FILLED; k++)
            bridge(v, k, (size_t)ceil(gap_m / step_m), weights);
        for (size_t i = 0; i < count; i++)
            if (weights[i] > 0 && v->origin[i] == ULM_VOXEL_UNSEEN) {
                v->values[i] /= weights[i];
                v->origin[i] = (uint8_t)pass;
            }
    }
    return ULM_OK;
}

void ulm_sweep_volume_clear(ulm_sweep_volume *volume) {
    g_free(volume->values);
    g_free(volume->origin);
    *volume = (ulm_sweep_volume){0};
}
