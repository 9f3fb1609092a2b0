/* Delay-and-sum, and the two stages of the row-column sum. A receiver's samples are twins: (pair of
 * frames, sample), so that neighbouring voxels read from one cache line. */
#pragma once
#include "gpu/threads/pairs.h"

enum { ULM_LONG_SUM_TWINS = 10, ULM_NO_SUM = INT32_MIN };

EVERYWHERE float window_at(float offset, float taper) {
    return 0.5F + 0.5F * turned(fmaxf(offset - (1 - taper), 0) * (0.5F / taper)).re;
}

/* Adds a receiver's echo to the sums of `twins` pairs of frames. `aside` is the way across to it.
 */
EVERYWHERE void add_echo(const ulm_das_setup *s, const ulm_twin *samples, float echo,
                         const float aside[2], float below, int twins, ulm_pair *sums) {
    const int sample = (int)echo;
    const float late = echo - (float)sample;
    ulm_pair turn = turned(echo * s->cycles_per_sample);
    if (s->taper > 0) {
        const float per_length = 2 * s->f_number / (fabsf(below) + 1e-6F);
        turn = scaled(turn, window_at(aside[0] * per_length, s->taper) *
                                window_at(aside[1] * per_length, s->taper));
    }
    const ulm_pair early_weight = scaled(turn, 1 - late), late_weight = scaled(turn, late);
    EACH_IN_REGISTERS
    for (int p = 0; p < twins; p++) {
        const ulm_twin *from = samples + (sample + p * s->n_samples);
        const ulm_twin before = read_twin(from), after = read_twin(from + 1);
        EACH_IN_REGISTERS
        for (int f = 0; f < 2; f++) {
            add_product(&sums[2 * p + f], before.frame[f], early_weight);
            add_product(&sums[2 * p + f], after.frame[f], late_weight);
        }
    }
}

/** Volumes (frame, component, z, y, x), and their voxels' coordinates in samples. */
typedef struct {
    ulm_pair *iq;
    const float *positions[3];
    uint32_t size[3];
    size_t voxels, components;
} ulm_sum_volumes;

typedef struct {
    uint32_t index;
    float sent;
} ulm_lit_voxel;

/** One shot. A thread sums one voxel in ULM_LONG_SUM_TWINS or ULM_GROUP_TWINS pairs of frames. */
typedef struct {
    ulm_das_setup setup;
    ulm_sum_volumes out;
    const ulm_lit_voxel *voxels;
    const ulm_receiver *receivers;
    size_t n_voxels, n_receivers;
    const float *mix; /* into each component; they are n_shots apart */
    size_t n_shots;
} ulm_long_sum_arguments, ulm_short_sum_arguments;

EVERYWHERE void delay_and_sum(const ulm_long_sum_arguments *a, size_t thread, int twins) {
    const ulm_das_setup s = a->setup;
    const ulm_sum_volumes *out = &a->out;
    const ulm_lit_voxel voxel = a->voxels[thread % a->n_voxels];
    const size_t first_twin = thread / a->n_voxels * (size_t)twins;
    const float x = out->positions[0][voxel.index % out->size[0]];
    const float y = out->positions[1][voxel.index / out->size[0] % out->size[1]];
    const float z = out->positions[2][voxel.index / out->size[0] / out->size[1]];
    ulm_pair sums[2 * ULM_LONG_SUM_TWINS] = {{0, 0}};
    for (const ulm_receiver *r = a->receivers; r < a->receivers + a->n_receivers; r++) {
        const float aside[2] = {fmaxf(fabsf(x - r->position[0]) - r->half_length[0], 0),
                                fmaxf(fabsf(y - r->position[1]) - r->half_length[1], 0)};
        const float below = z - r->position[2];
        if (2 * s.f_number * fmaxf(aside[0], aside[1]) > below)
            continue;
        const float echo =
            voxel.sent + sqrtf(aside[0] * aside[0] + aside[1] * aside[1] + below * below);
        if (echo >= 0 && echo < (float)(s.n_samples - 1))
            add_echo(&s, (const ulm_twin *)r->samples + first_twin * (size_t)s.n_samples, echo,
                     aside, below, twins, sums);
    }
    for (size_t m = 0; m < out->components; m++) {
        const float mix = a->mix[m * a->n_shots];
        ulm_pair *first =
            out->iq + (2 * first_twin * out->components + m) * out->voxels + voxel.index;
        if (mix == 0)
            continue;
        EACH_IN_REGISTERS
        for (int f = 0; f < 2 * twins; f++)
            add_multiple(first + (size_t)f * out->components * out->voxels, sums[f], mix);
    }
}

EVERYWHERE void ulm_long_sum_thread(const ulm_long_sum_arguments *a, size_t thread) {
    delay_and_sum(a, thread, ULM_LONG_SUM_TWINS);
}

EVERYWHERE void ulm_short_sum_thread(const ulm_short_sum_arguments *a, size_t thread) {
    delay_and_sum(a, thread, ULM_GROUP_TWINS);
}

/** The lines along one axis, for one group of frames in some planes from `first_z` on. */
typedef struct {
    ulm_das_setup setup;
    ulm_sum_volumes out;
    int along;
    size_t first_z, first_along, length;
    const ulm_receiver *lines; /* with the samples of shot 0 */
    size_t n_lines;
    const int32_t *shifts; /* (z, sum): from there to its shot and sending time, or ULM_NO_SUM */
    ulm_twin *sums;        /* (plane, row, pair of frames, sum) */
    size_t n_sums;
    const ulm_row_term *terms; /* (z, component, voxel along, shot) */
    const size_t *n_terms;     /* per component */
    size_t n_shots;
} ulm_sum_lines_arguments, ulm_add_terms_arguments;

/* One thread per plane, row and sum. */
EVERYWHERE void ulm_sum_lines_thread(const ulm_sum_lines_arguments *a, size_t thread) {
    const int across = 1 - a->along;
    const size_t sum = thread % a->n_sums, row = thread / a->n_sums, rows = a->out.size[across];
    const size_t z = a->first_z + row / rows;
    const int32_t shift = a->shifts[z * a->n_sums + sum];
    if (shift == ULM_NO_SUM)
        return;
    const float position = a->out.positions[across][row % rows], depth = a->out.positions[2][z];
    ulm_pair sums[ULM_LANE_FRAMES] = {{0, 0}};
    for (const ulm_receiver *line = a->lines; line < a->lines + a->n_lines; line++) {
        const float aside[2] = {fabsf(position - line->position[across]), 0};
        const float below = depth - line->position[2];
        if (2 * a->setup.f_number * aside[0] <= below)
            add_echo(&a->setup, (const ulm_twin *)line->samples + shift,
                     sqrtf(aside[0] * aside[0] + below * below), aside, below, ULM_GROUP_TWINS,
                     sums);
    }
    EACH_IN_REGISTERS
    for (size_t p = 0; p < ULM_GROUP_TWINS; p++) {
        const ulm_twin twin = {{sums[2 * p], sums[2 * p + 1]}};
        a->sums[(row * ULM_GROUP_TWINS + p) * a->n_sums + sum] = twin;
    }
}

/* One thread per plane, row, pair of frames and voxel along. */
EVERYWHERE void ulm_add_terms_thread(const ulm_add_terms_arguments *a, size_t thread) {
    const ulm_sum_volumes *out = &a->out;
    const size_t v = thread % a->length, line = thread / a->length, rows = out->size[1 - a->along];
    const size_t twin = line % ULM_GROUP_TWINS, row = line / ULM_GROUP_TWINS % rows;
    const size_t z = a->first_z + line / ULM_GROUP_TWINS / rows, along = a->first_along + v;
    const size_t index =
        (z * out->size[1] + (a->along ? along : row)) * out->size[0] + (a->along ? row : along);
    for (size_t m = 0; m < out->components; m++) {
        const ulm_row_term *terms =
            a->terms + ((z * out->components + m) * a->length + v) * a->n_shots;
        ulm_pair sums[2] = {{0, 0}};
        for (const ulm_row_term *term = terms; term < terms + a->n_terms[m]; term++) {
            const ulm_twin *from = a->sums + line * a->n_sums + term->first / ULM_ROWS_AT_ONCE;
            ulm_pair values[2] = {{0, 0}};
            for (int t = 0; t < ULM_ROW_TAPS; t++) {
                const ulm_twin tap = read_twin(from + t);
                for (int f = 0; f < 2; f++)
                    add_multiple(&values[f], tap.frame[f], term->weights[t]);
            }
            for (int f = 0; f < 2; f++)
                add_product(&sums[f], values[f], pair_of(term->cosine, term->sine));
        }
        for (size_t f = 0; f < 2; f++)
            add_multiple(out->iq + ((2 * twin + f) * out->components + m) * out->voxels + index,
                         sums[f], 1);
    }
}
