#include "localize/noise.h"

#include "base/memory.h"
#include "base/numeric.h"
#include "gpu/gpu.h"

enum { FRAMES_MEASURED = 48 };

static const double noise_mean_log2 = -0.8327; /* of unit noise's power: Euler's constant / ln 2 */
static const double never_heard = -100;        /* the mean log2 of voxels that no sample reaches */

/* A mean of logarithms is little moved by the frames in which a bubble passes, and a cell's lower
 * quartile is little moved by its vessels. `sums` is (cell, level and weight). */
static void add_block(const ulm_volumes *block, const ulm_cells *cells, double *sums) {
    const size_t frames = MIN(FRAMES_MEASURED, block->frames), voxels = ulm_box_voxels(block->box);
    const double quartile_below_mean = 0.674 * 1.85 / sqrt((double)frames);
    g_autofree float *means = g_new(float, voxels), *levels = g_new(float, voxels);
    ulm_mean_power(block, frames, means, levels);
    g_autofree double *values = g_new(double, ulm_box_voxels(block->box));
    for (size_t cell = 0; cell < cells->count; cell++) {
        const ulm_box part = ulm_box_overlap(ulm_cell_box(cells, cell), block->box);
        size_t count = 0;
        ULM_EACH_ROW (part, y, z)
            for (int x = part.low[ULM_X]; x < part.low[ULM_X] + part.size[ULM_X]; x++) {
                values[count] = levels[ulm_box_index(block->box, x, y, z)];
                count += values[count] > never_heard;
            }
        if (count == 0)
            continue;
        /* Where the noise falls steeply, at the edge of what was recorded, the quartile is far too
         * low for the rest of the cell. */
        const double upper = ulm_quantile(values, count, 0.75) - quartile_below_mean;
        const double lower = ulm_quantile(values, count, 0.25) + quartile_below_mean;
        sums[2 * cell] += (double)count * (fmax(lower, upper - 1) - noise_mean_log2);
        sums[2 * cell + 1] += (double)count;
    }
}

/* Replaces each value by the height of a line fitted to those around it, which keeps a slope, such
 * as attenuation's, right to the ends. */
static void smooth_line(double *values, size_t stride, int count, double width) {
    g_autofree double *fitted = g_new(double, (size_t)count);
    for (int i = 0; i < count; i++) {
        double w = 0, wd = 0, wdd = 1e-9, wv = 0, wdv = 0;
        for (int j = MAX(i - (int)(3 * width), 0); j < MIN(i + (int)(3 * width) + 1, count); j++) {
            const double d = j - i, weight = exp(-0.5 * ulm_square(d / width));
            w += weight;
            wd += weight * d;
            wdd += weight * d * d;
            wv += weight * values[(size_t)j * stride];
            wdv += weight * d * values[(size_t)j * stride];
        }
        fitted[i] = (wdd * wv - wd * wdv) / (w * wdd - wd * wd);
    }
    for (int i = 0; i < count; i++)
        values[(size_t)i * stride] = fitted[i];
}

static void split_trend(ulm_noise *noise) {
    const ulm_cells *cells = &noise->cells;
    noise->trend = g_memdup2(noise->excess, cells->count * sizeof(double));
    size_t stride = 1;
    ULM_EACH_AXIS (k) {
        for (size_t cell = 0; cell < cells->count; cell++)
            if (cell / stride % (size_t)cells->along[k] == 0)
                smooth_line(noise->trend + cell, stride, cells->along[k],
                            fmin(k == ULM_Z ? 2 : 1.5, cells->along[k] / 5.0));
        stride *= (size_t)cells->along[k];
    }
    for (size_t cell = 0; cell < cells->count; cell++)
        noise->excess[cell] -= noise->trend[cell];
}

ulm_noise ulm_noise_measure(const ulm_field *field, const ulm_imaging *imaging) {
    ulm_noise noise = {.cells = ulm_cells_of(imaging, (double[]){4, 4, 2}, INT_MAX)};
    const size_t count = noise.cells.count;
    g_autofree double *sums = g_new0(double, 2 * count);
    for (size_t i = 0; i < field->n_held; i++)
        add_block(&field->held[i], &noise.cells, sums);
    ulm_sum(field->comm, sums, 2 * count);
    double *levels = noise.excess = g_new(double, count), total = 0, heard = 0;
    for (size_t cell = 0; cell < count; cell++) {
        total += sums[2 * cell];
        heard += sums[2 * cell + 1];
    }
    for (size_t cell = 0; cell < count; cell++) /* a silent cell must not lower its neighbours */
        levels[cell] =
            sums[2 * cell + 1] > 0 ? sums[2 * cell] / sums[2 * cell + 1] : total / fmax(heard, 1);
    split_trend(&noise);
    return noise;
}

void ulm_noise_clear(ulm_noise *noise) {
    g_clear_pointer(&noise->trend, g_free);
    g_clear_pointer(&noise->excess, g_free);
}

void ulm_noise_scale_row(const ulm_noise *noise, int x, int y, int z, int count, float *scale) {
    for (int i = 0; i < count; i++)
        scale[i] = exp2f(-0.5F * (float)ulm_cells_interpolate(&noise->cells, noise->trend,
                                                              (double[]){x + i, y, z}));
}

double ulm_noise_excess(const ulm_noise *noise, const double at[3]) {
    return exp2(fmax(ulm_cells_interpolate(&noise->cells, noise->excess, at), 0));
}
