/* The f-k method's change of variables, for one shot and one group of frames. A thread gathers all
 * that folds into one place of one column, so no two threads add to the same value. */
#pragma once
#include "gpu/threads/pairs.h"

typedef struct {
    ulm_fk_column column;
    uint32_t line; /* of the lattice's spectrum */
} ulm_fk_aliased_column;

typedef struct {
    ulm_fk_setup setup;
    ulm_fk_shot shot;
    const ulm_fk_aliased_column *columns; /* (Ky, Kx) */
    size_t n_kx, n_lines;
    const ulm_pair *spectra; /* (frame, line, frequency) */
    ulm_pair *out;           /* (Ky, frame, component, Kx, Kz) */
} ulm_migrate_arguments;

EVERYWHERE float inside_aperture(const ulm_fk_setup *s, int axis, float slope) {
    return 0.5F -
           0.5F * turned(fminf(fmaxf(s->edge[axis] - slope, 0) * s->per_slope[axis], 0.5F)).re;
}

/* Adds what the image's frequency `kz` takes from each frame's spectrum. */
EVERYWHERE void add_frequency(const ulm_migrate_arguments *a, const ulm_fk_aliased_column *at,
                              float kz, ulm_pair *sums) {
    const ulm_fk_setup *s = &a->setup;
    const float *n = a->shot.direction, kx = at->column.kx, ky = at->column.ky;
    const float per_along = 1 / (kx * n[0] + ky * n[1] + kz * n[2]);
    const float k = 0.5F * (kx * kx + ky * ky + kz * kz) * per_along;
    const float back_z = kz - k * n[2], per_z = 1 / back_z;
    if (!(k > s->lowest && k < s->highest && back_z > 0.01F))
        return;
    const float weight = k * per_along * (s->is_flat ? sqrtf(per_z) : per_z) *
                         inside_aperture(s, 0, fabsf(kx - k * n[0]) * per_z) *
                         inside_aperture(s, 1, fabsf(ky - k * n[1]) * per_z);
    const ulm_pair turn =
        scaled(turned(at->column.cycles + k * s->cycles_per_k + kz * s->cycles_per_kz), weight);
    const float bin = (k - 1) * s->bins_per_k + ((float)s->time_period - (ULM_FK_TAPS / 2.0F - 1));
    const int whole = (int)bin;
    const size_t period = (size_t)s->time_period;
    for (int t = 0; t < ULM_FK_TAPS; t++) {
        float tap = 0;
        for (int power = ULM_FK_DEGREE; power >= 0; power--)
            tap = tap * (bin - (float)whole - 0.5F) + s->polynomials[t][power];
        const ulm_pair *from = a->spectra + at->line * period + (whole + t) % s->time_period;
        EACH_IN_REGISTERS
        for (size_t f = 0; f < ULM_LANE_FRAMES; f++)
            add_product(&sums[f], from[f * a->n_lines * period], scaled(turn, tap));
    }
}

EVERYWHERE void ulm_migrate_thread(const ulm_migrate_arguments *a, size_t thread) {
    const ulm_fk_setup *s = &a->setup;
    const size_t period = (size_t)s->depth_period, column = thread / period;
    const int place = (int)(thread % period);
    const ulm_fk_aliased_column at = a->columns[column];
    int range[2];
    if (!ulm_kz_range(s, &at.column, a->shot.direction, range))
        return;
    const int first =
        place + (range[0] - place + s->depth_period - 1) / s->depth_period * s->depth_period;
    ulm_pair sums[ULM_LANE_FRAMES] = {{0, 0}};
    for (int i = first; i < range[1]; i += s->depth_period)
        add_frequency(a, &at, (float)i * s->kz_step, sums);
    const size_t sheet = a->n_kx * period;
    ulm_pair *out =
        a->out + thread / sheet * ULM_LANE_FRAMES * s->components * sheet + thread % sheet;
    for (size_t m = 0; m < s->components && first < range[1]; m++) {
        EACH_IN_REGISTERS
        for (size_t f = 0; f < ULM_LANE_FRAMES; f++)
            add_multiple(out + (f * s->components + m) * sheet, sums[f],
                         a->shot.mix[m * s->n_shots]);
    }
}
