#include "base/acquisition.h"

#include <string.h>

void ulm_acquisition_allocate(ulm_acquisition *acquisition) {
    const size_t pairs = acquisition->n_waves * acquisition->n_elements;
    acquisition->elements = g_new0(ulm_element, acquisition->n_elements);
    acquisition->waves = g_new0(ulm_wave, acquisition->n_waves);
    acquisition->fires = memset(g_new(bool, pairs), true, pairs);
    for (size_t w = 0; w < acquisition->n_waves; w++)
        acquisition->waves[w] =
            (ulm_wave){.direction = {0, 0, 1}, .sound_speed_m_s = acquisition->sound_speed_m_s};
}

void ulm_acquisition_clear(ulm_acquisition *acquisition) {
    g_free(acquisition->elements);
    g_free(acquisition->waves);
    g_free(acquisition->fires);
    *acquisition = (ulm_acquisition){0};
}

/* Files that store single precision must match those that store double. */
static bool close_to(double a, double b, double scale) {
    return (isnan(a) && isnan(b)) || fabs(a - b) <= 1e-6 * fmax(fabs(a), scale);
}

bool ulm_same_wave(const ulm_wave *a, const ulm_wave *b) {
    return a->kind == b->kind && ulm_distance(a->direction, b->direction) < 1e-6 &&
           close_to(a->distance_m, b->distance_m, 1e-3) && close_to(a->delay_s, b->delay_s, 1e-6) &&
           close_to(a->sound_speed_m_s, b->sound_speed_m_s, 0);
}

const char *ulm_acquisition_difference(const ulm_acquisition *a, const ulm_acquisition *b) {
    if (a->n_elements != b->n_elements || a->n_waves != b->n_waves || a->n_samples != b->n_samples)
        return "number of waves, channels or samples";
    if (a->is_rf != b->is_rf || !close_to(a->sampling_frequency_hz, b->sampling_frequency_hz, 0) ||
        !close_to(a->modulation_frequency_hz, b->modulation_frequency_hz, 0) ||
        !close_to(a->center_frequency_hz, b->center_frequency_hz, 0) ||
        !close_to(a->firing_rate_hz, b->firing_rate_hz, 0))
        return "frequencies";
    if (!close_to(a->first_sample_s, b->first_sample_s, 1e-6))
        return "initial time";
    if (!close_to(a->sound_speed_m_s, b->sound_speed_m_s, 0))
        return "sound speed";
    for (size_t e = 0; e < a->n_elements; e++)
        if (ulm_distance(a->elements[e].position_m, b->elements[e].position_m) > 1e-8)
            return "probe";
    for (size_t w = 0; w < a->n_waves; w++)
        if (!ulm_same_wave(&a->waves[w], &b->waves[w]))
            return "waves";
    return memcmp(a->fires, b->fires, a->n_waves * a->n_elements) ? "transmit apertures" : NULL;
}

void ulm_direction(double azimuth_rad, double elevation_rad, double direction[3]) {
    direction[ULM_X] = sin(azimuth_rad) * cos(elevation_rad);
    direction[ULM_Y] = sin(elevation_rad);
    direction[ULM_Z] = cos(azimuth_rad) * cos(elevation_rad);
}

static double transmit_path(const ulm_wave *wave, const double point_m[3]) {
    if (wave->kind == ULM_PLANE_WAVE)
        return ulm_dot(point_m, wave->direction);
    double source_m[3];
    ULM_EACH_AXIS (k)
        source_m[k] = wave->distance_m * wave->direction[k];
    const double from_source_m = ulm_distance(point_m, source_m);
    if (wave->kind == ULM_DIVERGING_WAVE)
        return from_source_m - fabs(wave->distance_m);
    /* The spherical model jumps at the focal depth; like USTB, use a plane wave within 1 mm. */
    const double past_focus_m = point_m[ULM_Z] - source_m[ULM_Z];
    if (fabs(past_focus_m) < 1e-3)
        return ulm_dot(point_m, wave->direction) * copysign(1, wave->distance_m);
    return fabs(wave->distance_m) + copysign(from_source_m, past_focus_m);
}

double ulm_wave_arrival(const ulm_wave *wave, const double point_m[3]) {
    return transmit_path(wave, point_m) / wave->sound_speed_m_s - wave->delay_s;
}

double ulm_line_half_length(const ulm_acquisition *acquisition, size_t element, int axis) {
    const double *size_m = acquisition->elements[element].size_m;
    return size_m[1 - axis] > 0 && size_m[axis] >= 4 * size_m[1 - axis] ? size_m[axis] / 2 : 0;
}

bool ulm_is_row_column(const ulm_acquisition *acquisition) {
    /* A linear array's elements are long too, but all the same way. */
    bool along[2] = {false, false};
    for (size_t e = 0; e < acquisition->n_elements; e++)
        for (int k = 0; k < 2; k++)
            along[k] |= ulm_line_half_length(acquisition, e, k) > 0;
    return along[0] && along[1];
}

void ulm_find_listeners(const ulm_acquisition *acquisition, size_t wave, bool *listens) {
    const bool *fires = acquisition->fires + wave * acquisition->n_elements;
    const bool some_rest = memchr(fires, false, acquisition->n_elements) != NULL;
    const bool take_turns = some_rest && ulm_is_row_column(acquisition);
    for (size_t e = 0; e < acquisition->n_elements; e++)
        listens[e] = !(take_turns && fires[e]);
}

void ulm_probe_span(const ulm_acquisition *acquisition, int axis, double span_m[2]) {
    span_m[0] = INFINITY;
    span_m[1] = -INFINITY;
    for (size_t e = 0; e < acquisition->n_elements; e++) {
        span_m[0] = fmin(span_m[0], acquisition->elements[e].position_m[axis]);
        span_m[1] = fmax(span_m[1], acquisition->elements[e].position_m[axis]);
    }
}

bool ulm_fires_along_y(const ulm_acquisition *a, size_t wave) {
    size_t lines[2] = {0, 0};
    for (size_t e = 0; e < a->n_elements; e++)
        lines[ulm_line_half_length(a, e, ULM_Y) > 0] += a->fires[wave * a->n_elements + e];
    const double *direction = a->waves[wave].direction;
    if ((lines[0] == 0) != (lines[1] == 0))
        return lines[1] > 0;
    const double steering = fabs(direction[ULM_X]) - fabs(direction[ULM_Y]);
    return fabs(steering) > 1e-6 ? steering > 0 : wave < a->n_waves / 2;
}

double ulm_way_from(const ulm_acquisition *a, size_t element, const double point_m[3],
                    double way_m[3]) {
    ULM_EACH_AXIS (k) {
        const double half_m = k == ULM_Z ? 0 : ulm_line_half_length(a, element, k);
        const double offset_m = point_m[k] - a->elements[element].position_m[k];
        way_m[k] = offset_m - CLAMP(offset_m, -half_m, half_m);
    }
    return ulm_length(way_m);
}

double ulm_element_width(const ulm_acquisition *a) {
    const ulm_element *element = &a->elements[a->n_elements / 2];
    double width_m = fmin(element->size_m[0], element->size_m[1]);
    if (!(width_m > 0)) { /* not stated: take most of the pitch */
        width_m = INFINITY;
        for (size_t e = 0; e < a->n_elements; e++)
            if (&a->elements[e] != element)
                width_m = fmin(width_m,
                               0.9 * ulm_distance(element->position_m, a->elements[e].position_m));
    }
    return width_m;
}
