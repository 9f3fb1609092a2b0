/* The way back from a voxel to a receiver, for a vector of voxels at a time. */
#pragma once
#include "kernels/vector/vector.h"

/** `offset` is 0 in the middle of the aperture and 1 at its edge. */
INLINE vec window(vec offset, float taper) {
    vec cosine, sine;
    turn(positive_part(offset - (1 - taper)) * (0.5F / taper), &cosine, &sine);
    return 0.5F + 0.5F * cosine;
}

/** sin(u) / u up to its first zero, from u squared; within 0.005. */
INLINE vec main_lobe(vec u2) {
    return positive_part(1 - u2 * 0.101321F) * (1 + u2 * (-0.0653F + u2 * 0.00158F));
}

INLINE void find_delays(const ulm_das_setup *setup, const ulm_tile *tile,
                        const ulm_receiver *receiver, ulm_tile_delays *out) {
    const ulm_receiver r = *receiver;
    const ulm_das_setup s = *setup;
    for (size_t v = 0; v < ULM_TILE_VOXELS; v += VEC_FLOATS) {
        const vec dx = positive_part(magnitude(load(tile->position[0] + v) - r.position[0]) -
                                     r.half_length[0]);
        const vec dy = positive_part(magnitude(load(tile->position[1] + v) - r.position[1]) -
                                     r.half_length[1]);
        const vec dz = load(tile->position[2] + v) - r.position[2];
        vec echo = load(tile->sent + v) + square_root(dx * dx + dy * dy + dz * dz);
        if (r.late != 0) {
            echo += r.late;
            for (int k = 0; k < 3; k++)
                echo += r.slope[k] * (load(tile->position[k] + v) - tile->position[k][0]);
        }
        const int_vec recorded = (echo >= 0) & (echo < (float)(s.n_samples - 1));
        const int_vec heard = recorded & (2 * s.f_number * dx <= dz) & (2 * s.f_number * dy <= dz);
        const vec at = where(recorded, echo);
        const int_vec sample = __builtin_convertvector(at, int_vec);
        vec cosine, sine;
        turn(at * s.cycles_per_sample, &cosine, &sine);
        if (s.element_width > 0) {
            /* A piston in a soft baffle, and the spreading of the echo, beyond that to the same
             * depth. */
            const vec per_square = 1 / (dx * dx + dy * dy + dz * dz + 1e-6F);
            const vec scale = per_square * (9.8696F * s.element_width * s.element_width);
            const vec gain =
                main_lobe(dx * dx * scale) * main_lobe(dy * dy * scale) * dz * dz * per_square;
            cosine *= gain;
            sine *= gain;
        } else if (s.taper > 0) {
            const vec per_length = 2 * s.f_number / (magnitude(dz) + 1e-6F);
            const vec shade = window(dx * per_length, s.taper) * window(dy * per_length, s.taper);
            cosine *= shade;
            sine *= shade;
        }
        store(out->offset + v, (vec)(sample * (int32_t)(s.groups * sizeof(ulm_lanes))));
        store(out->late + v, at - __builtin_convertvector(sample, vec));
        store(out->cosine + v, where(heard, cosine));
        store(out->sine + v, where(heard, sine));
    }
}
