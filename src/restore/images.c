#include "restore/images.h"

enum { FLOATS = 2 * ULM_LANE_FRAMES, RUN = 256 /* voxels that are summed in single precision */ };

ulm_per_lane ulm_lanes_dot(const ulm_lanes *a, const ulm_lanes *b, size_t count) {
    double totals[ULM_LANE_FRAMES] = {0};
    for (size_t first = 0; first < count; first += RUN) {
        float sums[FLOATS] = {0};
        for (size_t i = first; i < MIN(first + RUN, count); i++)
            for (int k = 0; k < FLOATS; k++)
                sums[k] += ((const float *)&a[i])[k] * ((const float *)&b[i])[k];
        for (int k = 0; k < FLOATS; k++)
            totals[k / 2] += sums[k];
    }
    ulm_per_lane dot;
    ULM_EACH_LANE (l)
        dot.lane[l] = (float)totals[l];
    return dot;
}

ulm_per_lane ulm_lanes_peak(const ulm_lanes *a, size_t count) {
    ulm_per_lane peak = {0};
    for (size_t i = 0; i < count; i++)
        ULM_EACH_LANE (l)
            peak.lane[l] = MAX(peak.lane[l], ulm_power(a[i].frame[l]));
    ULM_EACH_LANE (l)
        peak.lane[l] = sqrtf(peak.lane[l]);
    return peak;
}

void ulm_lanes_add(const ulm_lanes *a, ulm_per_lane weight, const ulm_lanes *b, size_t count,
                   ulm_lanes *out) {
    float weights[FLOATS];
    for (int k = 0; k < FLOATS; k++)
        weights[k] = weight.lane[k / 2];
    for (size_t i = 0; i < count; i++) {
        ulm_lanes sum;
        for (int k = 0; k < FLOATS; k++)
            ((float *)&sum)[k] = ((const float *)&a[i])[k] + weights[k] * ((const float *)&b[i])[k];
        out[i] = sum;
    }
}

void ulm_lanes_shrink(ulm_lanes *values, ulm_per_lane threshold, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float *parts = (float *)&values[i], kept[ULM_LANE_FRAMES];
        ULM_EACH_LANE (l)
            kept[l] = 1 - threshold.lane[l] / sqrtf(ulm_power(values[i].frame[l]) + 1e-30F);
        for (int k = 0; k < FLOATS; k++)
            parts[k] *=
                (kept[k / 2] + fabsf(kept[k / 2])) / 2; /* its positive part, without a branch */
    }
}

void ulm_lanes_draw_noise(ulm_random *random, size_t count, ulm_lanes *noise) {
    for (size_t i = 0; i < count; i++)
        ULM_EACH_LANE (l)
            noise[i].frame[l] = ulm_complex_normal(random);
}
