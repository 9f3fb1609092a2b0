/* One scatterer's echo. The delays here are worked out apart from the beamformers', so that tests
 * of one against the other mean something. */
#include "simulate/scanner.h"

/* One leg of the echo's way. */
typedef struct {
    double time_s;
    float complex gain; /* the carrier's phase included */
} leg;

/* Adds what the screen and the medium do to it. */
static leg leg_of(const ulm_scanner *s, double path_m, double start_s, double screen,
                  double amplitude) {
    const ulm_scene *scene = s->scene;
    const double time_s = start_s + path_m / scene->sound_speed_m_s + scene->aberration_s * screen;
    const double decibels = scene->amplitude_screen_db * screen -
                            scene->attenuation_db_m_hz * scene->center_frequency_hz * path_m;
    amplitude *= decibels != 0 ? pow(10, decibels / 20) : 1;
    const double cycles = scene->center_frequency_hz * time_s;
    const float radians = (float)(2 * M_PI * (cycles - (double)(int64_t)cycles));
    return (leg){time_s, (float)amplitude * (cosf(radians) - I * sinf(radians))};
}

static leg outward(const ulm_scanner *s, size_t w, const double point_m[3]) {
    const ulm_acquisition *a = &s->acquisition;
    const ulm_wave *wave = &a->waves[w];
    double ray[3], path_m = ulm_dot(point_m, wave->direction), amplitude = 1;
    ULM_EACH_AXIS (k)
        ray[k] = wave->kind == ULM_PLANE_WAVE ? wave->direction[k]
                                              : point_m[k] - wave->distance_m * wave->direction[k];
    if (wave->kind != ULM_PLANE_WAVE) {
        path_m = copysign(ulm_length(ray), ray[ULM_Z]) +
                 (wave->kind == ULM_FOCUSED_WAVE ? wave->distance_m : -wave->distance_m);
        amplitude = wave->distance_m / fmax(ulm_length(ray), 0.2 * wave->distance_m);
    }
    const double penumbra_m = sqrt(ulm_wavelength(a) * fabs(point_m[ULM_Z]) / 2) + 1e-9;
    const double below_m = fmax(point_m[ULM_Z] - s->scene->screen_depth_m, 0);
    double start_m[2], crossing_m[2]; /* where the ray left the probe, and crossed the screen */
    for (int k = 0; k < 2; k++) {
        const double *span_m = s->apertures_m[w][k];
        const double slope = ray[k] / (ray[ULM_Z] != 0 ? ray[ULM_Z] : 1e-12);
        start_m[k] = point_m[k] - point_m[ULM_Z] * slope;
        crossing_m[k] = point_m[k] - below_m * slope;
        amplitude *= (erf((start_m[k] - span_m[0]) / penumbra_m) -
                      erf((start_m[k] - span_m[1]) / penumbra_m)) /
                     2;
    }
    const double lever_m = wave->kind == ULM_PLANE_WAVE ? below_m
                           : wave->kind == ULM_DIVERGING_WAVE
                               ? below_m * (1 - below_m / ulm_length(ray))
                               : 0;
    return leg_of(s, path_m, -wave->delay_s, ulm_refracted_height(s, crossing_m, lever_m),
                  amplitude);
}

static leg inward(const ulm_scanner *s, size_t e, const double point_m[3]) {
    const ulm_acquisition *a = &s->acquisition;
    const ulm_element *element = &a->elements[e];
    const bool line = s->scene->probe != ULM_MATRIX_PROBE;
    const int along = element->size_m[ULM_Y] > element->size_m[ULM_X];
    double offset_m[3];
    ULM_EACH_AXIS (k)
        offset_m[k] = point_m[k] - element->position_m[k];
    if (line) /* a line hears at its nearest point */
        offset_m[along] -=
            CLAMP(offset_m[along], -element->size_m[along] / 2, element->size_m[along] / 2);
    const double range_m = ulm_length(offset_m) + 1e-9, spreading = ulm_wavelength(a) / range_m;
    double amplitude = offset_m[ULM_Z] / range_m * (line ? sqrt(spreading) : spreading);
    for (int k = 0; k < 2; k++) {
        const float phase =
            (float)(M_PI * element->size_m[1 - along] / ulm_wavelength(a) * offset_m[k] / range_m);
        amplitude *= phase != 0 ? sinf(phase) / phase : 1;
    }
    const double back = 1 - fmin(s->scene->screen_depth_m / offset_m[ULM_Z], 1);
    const double crossing_m[2] = {point_m[0] - back * offset_m[0], point_m[1] - back * offset_m[1]};
    return leg_of(s, range_m, 0, s->screen ? s->screen[e] : ulm_screen_height(s, crossing_m),
                  amplitude);
}

static void add_pulse(const ulm_scanner *s, double time_s, float complex gain,
                      float complex *trace) {
    const ulm_acquisition *a = &s->acquisition;
    const long taps = (long)s->taps;
    const double peak = (time_s - a->first_sample_s) * a->sampling_frequency_hz + (double)taps;
    if (!(peak >= 0 && peak < (double)a->n_samples + 2.0 * (double)taps))
        return;
    const long scaled = (long)(peak * ULM_ENVELOPE_PHASES);
    const long first = scaled / ULM_ENVELOPE_PHASES - taps - taps / 2 + 1;
    const float *row = s->envelope + scaled % ULM_ENVELOPE_PHASES * taps;
    const float rest = (float)(peak * ULM_ENVELOPE_PHASES - (double)scaled);
    for (long t = MAX(0, -first); t < MIN(taps, (long)a->n_samples - first); t++)
        trace[first + t] += gain * (row[t] + rest * (row[taps + t] - row[t]));
}

void ulm_add_echo(const ulm_scanner *s, const ulm_scatterer *from, float complex *frame) {
    const ulm_acquisition *a = &s->acquisition;
    const bool moving = !isnan(a->firing_rate_hz) && ulm_length(from->velocity_m_s) > 0;
    g_autofree leg *returns = g_new0(leg, a->n_elements);
    for (size_t w = 0; w < a->n_waves; w++) {
        const double time_s =
            moving ? ((double)w - (double)(a->n_waves - 1) / 2) / a->firing_rate_hz : 0;
        double point_m[3];
        ULM_EACH_AXIS (k)
            point_m[k] =
                from->position_m[k] + s->scene->shift_m[k] + time_s * from->velocity_m_s[k];
        const leg out = outward(s, w, point_m);
        const size_t pulse = w % s->scene->pulses.count;
        const float complex sent =
            (float)from->strength * out.gain *
            (from->responses ? from->responses[pulse] : (float)s->scene->pulses.values[pulse]);
        for (size_t e = 0; e < a->n_elements; e++) {
            if (!s->hears[w * a->n_elements + e])
                continue;
            if (moving || returns[e].time_s == 0)
                returns[e] = inward(s, e, point_m);
            add_pulse(s, out.time_s + returns[e].time_s, sent * returns[e].gain,
                      frame + (w * a->n_elements + e) * a->n_samples);
        }
    }
}
