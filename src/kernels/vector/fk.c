/* The f-k method's own arithmetic: the change of variables, and the lateral sums. */
#include "kernels/vector/vector.h"

#include <math.h>

/* Where a vector of image frequencies along z finds its data. */
typedef struct {
    int_vec first_bin;
    vec taps[ULM_FK_TAPS], cosine, sine;
} lookup;

/* 1 inside the aperture, falling as a cosine to 0 at its edge. */
INLINE vec inside(vec slope, float edge, float cycles_per_slope) {
    vec cosine, sine;
    const vec depth = positive_part(edge - slope) * cycles_per_slope;
    turn(0.5F - positive_part(0.5F - depth), &cosine, &sine);
    return 0.5F - 0.5F * cosine;
}

INLINE void look_up(const ulm_fk_setup *s, const ulm_fk_column *column, const float n[3], vec kz,
                    lookup *out) {
    const vec along = column->kx * n[0] + column->ky * n[1] + kz * n[2];
    const vec per_along = 1 / along;
    const vec k = 0.5F * (column->kx * column->kx + column->ky * column->ky + kz * kz) * per_along;
    const vec back_z = kz - k * n[2], per_z = 1 / back_z; /* of the wave on its way back */
    const int_vec valid = (k > s->lowest) & (k < s->highest) & (back_z > 0.01F);
    vec weight = k * per_along * (s->is_flat ? square_root(magnitude(per_z)) : per_z);
    weight *= inside(magnitude(column->kx - k * n[0]) * per_z, s->edge[0], s->per_slope[0]) *
              inside(magnitude(column->ky - k * n[1]) * per_z, s->edge[1], s->per_slope[1]);
    turn(column->cycles + k * s->cycles_per_k + kz * s->cycles_per_kz, &out->cosine, &out->sine);
    out->cosine = where(valid, weight * out->cosine);
    out->sine = where(valid, weight * out->sine);

    const vec bin =
        where(valid, (k - 1) * s->bins_per_k) + ((float)s->time_period - (ULM_FK_TAPS / 2.0F - 1));
    const int_vec whole = __builtin_convertvector(bin, int_vec);
    const vec fraction = bin - __builtin_convertvector(whole, vec) - 0.5F;
    out->first_bin = whole - (s->time_period & (whole >= s->time_period));
    UNROLLED
    for (int t = 0; t < ULM_FK_TAPS; t++) {
        vec sum = {0};
        UNROLLED
        for (int power = ULM_FK_DEGREE; power >= 0; power--)
            sum = sum * fraction + s->polynomials[t][power];
        out->taps[t] = sum;
    }
}

INLINE void add_looked_up(const ulm_fk_setup *s, const lookup *l, int first, int count,
                          const float *mix, size_t components, const ulm_lanes *spectrum,
                          ulm_lanes *out) {
    const size_t period = (size_t)s->depth_period, mix_stride = s->n_shots;
    size_t place = (size_t)first % period;
    for (int i = 0; i < count; i++, place = place + 1 == period ? 0 : place + 1) {
        const vec *bins = (const vec *)(spectrum + l->first_bin[i]);
        UNROLLED
        for (size_t part = 0; part < VECS_PER_LANES; part++) {
            vec value = l->taps[0][i] * bins[part];
            UNROLLED
            for (size_t t = 1; t < ULM_FK_TAPS; t++)
                value += l->taps[t][i] * bins[t * VECS_PER_LANES + part];
            value = plus_i_times(value * l->cosine[i], value * l->sine[i]);
            for (size_t m = 0; m < components; m++)
                ((vec *)(out + m * period + place))[part] += mix[m * mix_stride] * value;
        }
    }
}

bool KERNEL(migrate)(const ulm_fk_setup *setup, const ulm_fk_column *column,
                     const ulm_fk_shot *shot, const ulm_lanes *spectrum, ulm_lanes *out) {
    enum { AT_ONCE = 64 / VEC_FLOATS }; /* look-ups, so that their long latencies overlap */
#define COUNTED(i) 2 * (i), 2 * (i) + 1
    const vec counting = {EACH_PAIR(COUNTED)};
    int range[2];
    if (!ulm_kz_range(setup, column, shot->direction, range))
        return false;
    for (int first = range[0]; first < range[1]; first += AT_ONCE * VEC_FLOATS) {
        lookup lookups[AT_ONCE];
        for (int i = 0, at = first; i < AT_ONCE && at < range[1]; i++, at += VEC_FLOATS)
            look_up(setup, column, shot->direction, ((float)at + counting) * setup->kz_step,
                    &lookups[i]);
        for (int i = 0, at = first; i < AT_ONCE && at < range[1]; i++, at += VEC_FLOATS) {
            const int count = range[1] - at < VEC_FLOATS ? range[1] - at : VEC_FLOATS;
            if (setup->components == 1)
                add_looked_up(setup, &lookups[i], at, count, &(float){*shot->mix}, 1, spectrum,
                              out);
            else
                add_looked_up(setup, &lookups[i], at, count, shot->mix, setup->components, spectrum,
                              out);
        }
    }
    return true;
}

/* Pairing harmonic m with -m, and each output with its mirror image, leaves real weights and a
 * quarter of the products. */
void KERNEL(sum_harmonics)(const ulm_harmonics *h, const ulm_lanes *in, size_t in_stride,
                           float gain, ulm_lanes *scratch, ulm_lanes *out, size_t out_stride) {
    enum { AT_ONCE = VEC_FLOATS == 16 ? ULM_HARMONIC_BLOCK : ULM_HARMONIC_BLOCK / 2 };
    const size_t terms = h->harmonics + 1, outputs = h->outputs;
    vec *paired = (vec *)scratch;
    for (size_t part = 0; part < VECS_PER_LANES; part++) {
        for (size_t m = 0; m < terms; m++) {
            const vec up = ((const vec *)(in + (terms - 1 + m) * in_stride))[part];
            const vec down = ((const vec *)(in + (terms - 1 - m) * in_stride))[part];
            paired[2 * m] = gain * (up + down);
            paired[2 * m + 1] = gain * (up - down);
        }
        for (size_t first = 0; 2 * first < outputs; first += AT_ONCE) {
            const float *table =
                h->table + 2 * (first / ULM_HARMONIC_BLOCK * terms * ULM_HARMONIC_BLOCK +
                                first % ULM_HARMONIC_BLOCK);
            vec even[AT_ONCE] = {0}, odd[AT_ONCE] = {0};
            for (size_t m = 0; m < terms; m++, table += 2 * (size_t)ULM_HARMONIC_BLOCK) {
                UNROLLED
                for (size_t i = 0; i < AT_ONCE; i++) {
                    even[i] += table[2 * i] * paired[2 * m];
                    odd[i] += table[2 * i + 1] * paired[2 * m + 1];
                }
            }
            UNROLLED
            for (size_t i = 0; i < AT_ONCE; i++)
                if (2 * (first + i) < outputs) {
                    ((vec *)(out + (first + i) * out_stride))[part] =
                        plus_i_times(even[i], -odd[i]);
                    ((vec *)(out + (outputs - 1 - first - i) * out_stride))[part] =
                        plus_i_times(even[i], odd[i]);
                }
        }
    }
}
