#include "simulate/scanner.h"

#include "base/numeric.h"
#include "base/points.h"
#include "base/random.h"
#include "readers/transmit.h"

enum { PANELS = 4 };

static double row_position_m(const ulm_scene *scene, int row, bool with_gaps) {
    const int last = scene->elements - 1, gaps = with_gaps ? row / 8 : 0,
              all_gaps = with_gaps ? last / 8 : 0;
    return (row + gaps - (last + all_gaps) / 2.0) * scene->pitch_m;
}

static void place_elements(const ulm_scene *scene, ulm_acquisition *a) {
    const int n = scene->elements;
    const double width_m = 0.92 * scene->pitch_m, length_m = n * scene->pitch_m;
    for (int e = 0; e < (int)a->n_elements; e++) {
        const double x_m = row_position_m(scene, e % n, false);
        const double y_m = row_position_m(scene, scene->probe == ULM_MATRIX_PROBE ? e / n : e % n,
                                          scene->dead_rows);
        if (scene->probe == ULM_MATRIX_PROBE)
            a->elements[e] = (ulm_element){{x_m, y_m, 0}, {width_m, width_m}};
        else if (e < n)
            a->elements[e] = (ulm_element){{x_m, 0, 0}, {width_m, length_m}};
        else
            a->elements[e] = (ulm_element){{0, y_m, 0}, {length_m, width_m}};
    }
}

/* The panels that fire and hear in one of an angle's firings. */
static void panel_pair(int firings, int firing, int pair[2]) {
    const int farthest = firings == 4 ? 0 : firings == 10 ? 1 : PANELS;
    for (int i = 0; firing >= 0; i++) {
        pair[0] = i / PANELS;
        pair[1] = i % PANELS;
        firing -= abs(pair[0] - pair[1]) <= farthest;
    }
}

static void choose_elements(ulm_scanner *s, size_t w) {
    const ulm_scene *scene = s->scene;
    ulm_acquisition *a = &s->acquisition;
    int pair[2] = {0, 0};
    panel_pair(scene->firings_per_angle, (int)(w / scene->pulses.count) % scene->firings_per_angle,
               pair);
    for (int k = 0; k < 2; k++) {
        s->apertures_m[w][k][0] = INFINITY;
        s->apertures_m[w][k][1] = -INFINITY;
    }
    for (size_t e = 0; e < a->n_elements; e++) {
        const int panel = scene->firings_per_angle > 1 ? (int)(e * PANELS / a->n_elements) : 0;
        const bool lines = scene->probe == ULM_ROW_COLUMN_PROBE;
        const bool fires =
            lines ? (e < a->n_elements / 2) == (w < a->n_waves / 2) : panel == pair[0];
        a->fires[w * a->n_elements + e] = fires;
        s->hears[w * a->n_elements + e] = lines ? !fires : panel == pair[1];
        for (int k = 0; fires && k < 2; k++) {
            const double half_m = fmax(a->elements[e].size_m[k], scene->pitch_m) / 2;
            double *span_m = s->apertures_m[w][k];
            span_m[0] = fmin(span_m[0], a->elements[e].position_m[k] - half_m);
            span_m[1] = fmax(span_m[1], a->elements[e].position_m[k] + half_m);
        }
    }
}

/* From just above the region until the echo of its farthest corner has reached every element. */
static void choose_samples(const ulm_scene *scene, ulm_acquisition *a) {
    double last_s = 0, farthest_m[3];
    ULM_EACH_AXIS (k) {
        double probe_m[2];
        ulm_probe_span(a, k, probe_m);
        farthest_m[k] = fmax(-scene->region_m[k][0], scene->region_m[k][1]) + probe_m[1];
    }
    for (size_t w = 0; w < a->n_waves; w++)
        for (int corner = 0; corner < 4; corner++) {
            const double point_m[3] = {scene->region_m[0][corner % 2],
                                       scene->region_m[1][corner / 2], scene->region_m[2][1]};
            last_s = fmax(last_s, ulm_wave_arrival(&a->waves[w], point_m));
        }
    last_s += ulm_length(farthest_m) / a->sound_speed_m_s;
    a->first_sample_s = 2 * fmax(scene->region_m[ULM_Z][0] - 5e-4, 0) / a->sound_speed_m_s;
    a->n_samples = (size_t)ceil((last_s - a->first_sample_s) * a->sampling_frequency_hz) + 1;
}

double ulm_screen_height(const ulm_scanner *s, const double point_m[2]) {
    if (s->screen_gain == 0)
        return 0;
    const double at[3] = {point_m[0] * 1e3, point_m[1] * 1e3, 1};
    double height = -ulm_dot(s->screen_plane, at);
    for (int i = 0; i < ULM_SCREEN_RIPPLES; i++)
        height += cos(ulm_dot(s->ripples[i], at));
    return s->screen_gain * height;
}

double ulm_refracted_height(const ulm_scanner *s, const double point_m[2], double lever_m) {
    const double path_m = s->scene->aberration_s * s->scene->sound_speed_m_s; /* of unit height */
    const double reach_mm2 = path_m * lever_m * 1e6 * s->screen_gain;
    double aside[2] = {0, 0}; /* in millimetres, as the ripples are */
    if (!(reach_mm2 > 0))
        return ulm_screen_height(s, point_m);
    /* Downhill, in steps short enough for the steepest bends of the screen. */
    const double pace = 1 / (1 + 12 * reach_mm2);
    for (int step = 0; step < 2 + 2 / pace && step < 16; step++) {
        const double at[3] = {point_m[0] * 1e3 + aside[0], point_m[1] * 1e3 + aside[1], 1};
        double fall[2] = {s->screen_plane[0], s->screen_plane[1]};
        for (int i = 0; i < ULM_SCREEN_RIPPLES; i++) {
            const double sine = sinf((float)ulm_dot(s->ripples[i], at));
            for (int k = 0; k < 2; k++)
                fall[k] += sine * s->ripples[i][k];
        }
        for (int k = 0; k < 2; k++)
            aside[k] += pace * (reach_mm2 * fall[k] - aside[k]);
    }
    return ulm_screen_height(s,
                             (double[]){point_m[0] + aside[0] / 1e3, point_m[1] + aside[1] / 1e3}) +
           (ulm_square(aside[0]) + ulm_square(aside[1])) * s->screen_gain / (2 * reach_mm2);
}

/* The probe's face: its elements, or the crossings of its lines. */
static GArray *face_points(const ulm_scanner *s) {
    const ulm_acquisition *a = &s->acquisition;
    const size_t lines = s->scene->probe == ULM_ROW_COLUMN_PROBE ? a->n_elements / 2 : 0;
    GArray *points = ULM_ARRAY(double[3]);
    for (size_t i = 0; i < (lines ? lines * lines : a->n_elements); i++) {
        const double at_m[3] = {a->elements[lines ? i % lines : i].position_m[ULM_X],
                                a->elements[lines ? lines + i / lines : i].position_m[ULM_Y]};
        g_array_append_vals(points, at_m, 1);
    }
    return points;
}

/* Smooth over 2 mm, and with no mean or tilt, which would displace the image. */
static void make_screen(ulm_scanner *s) {
    const ulm_acquisition *a = &s->acquisition;
    ulm_random random = ulm_random_stream((uint64_t)s->scene->seed, ULM_SCREEN_STREAM);
    for (int i = 0; i < 3 * ULM_SCREEN_RIPPLES; i++)
        s->ripples[i / 3][i % 3] =
            i % 3 < 2 ? ulm_normal(&random) : ulm_uniform(&random, 0, 2 * M_PI);
    s->screen_gain = 1;
    g_autoptr(GArray) face = face_points(s);
    const double *first_m = ULM_ITEMS(face, double), *end_m = first_m + 3 * (size_t)face->len;
    double normal[9] = {1e-9, 0, 0, 0, 1e-9}, plane[3] = {0}, power = 1e-30;
    for (const double *point_m = first_m; point_m < end_m; point_m += 3) {
        const double at[3] = {point_m[0] * 1e3, point_m[1] * 1e3, 1};
        for (int i = 0; i < 9; i++)
            normal[i] += at[i / 3] * at[i % 3];
        ULM_EACH_AXIS (k)
            plane[k] += at[k] * ulm_screen_height(s, point_m);
    }
    if (ulm_cholesky(3, normal))
        ulm_cholesky_solve(3, normal, plane);
    memcpy(s->screen_plane, plane, sizeof plane);
    for (const double *point_m = first_m; point_m < end_m; point_m += 3)
        power += ulm_square(ulm_screen_height(s, point_m)) / face->len;
    s->screen_gain =
        (s->scene->aberration_s > 0 || s->scene->amplitude_screen_db > 0) / sqrt(power);
    if (s->scene->screen_depth_m > 0 || s->scene->probe != ULM_MATRIX_PROBE)
        return;
    s->screen = g_new(double, a->n_elements);
    for (size_t e = 0; e < a->n_elements; e++)
        s->screen[e] = ulm_screen_height(s, a->elements[e].position_m);
}

/* A Gaussian pulse. Row p is for a peak p / PHASES of a sample after tap (taps / 2 - 1). */
static void make_envelope(ulm_scanner *s) {
    const ulm_acquisition *a = &s->acquisition;
    const double sigma = sqrt(2 * M_LN2) / M_PI * a->sampling_frequency_hz /
                         (a->fractional_bandwidth * a->center_frequency_hz);
    const size_t half = (size_t)ceil(4.5 * sigma);
    s->taps = 2 * half;
    s->envelope = g_new(float, (ULM_ENVELOPE_PHASES + 1) * s->taps);
    for (size_t p = 0; p <= ULM_ENVELOPE_PHASES; p++)
        for (size_t t = 0; t < s->taps; t++) {
            const double late = (double)t + 1 - (double)half - (double)p / ULM_ENVELOPE_PHASES;
            s->envelope[p * s->taps + t] = (float)exp(-0.5 * ulm_square(late / sigma));
        }
}

ulm_scanner ulm_scanner_new(const ulm_scene *scene) {
    const size_t n = (size_t)scene->elements,
                 firings = (size_t)scene->firings_per_angle * scene->pulses.count;
    const size_t channels[] = {
        [ULM_MATRIX_PROBE] = n * n, [ULM_ROW_COLUMN_PROBE] = 2 * n, [ULM_LINEAR_PROBE] = n};
    const double usual_rate_hz = (scene->rf ? 4 : 1) * scene->center_frequency_hz;
    ulm_scanner s = {.scene = scene};
    ulm_acquisition *a = &s.acquisition;
    *a = (ulm_acquisition){
        .n_elements = channels[scene->probe],
        .n_waves = scene->angles_rad.count * firings,
        .sound_speed_m_s = scene->sound_speed_m_s,
        .sampling_frequency_hz =
            isnan(scene->sampling_frequency_hz) ? usual_rate_hz : scene->sampling_frequency_hz,
        .is_rf = scene->rf,
        .modulation_frequency_hz = scene->rf ? 0 : scene->center_frequency_hz,
        .center_frequency_hz = scene->center_frequency_hz,
        .fractional_bandwidth = scene->bandwidth,
        .firing_rate_hz = scene->firing_rate_hz > 0 ? scene->firing_rate_hz : NAN};
    ulm_acquisition_allocate(a);
    s.hears = g_new(bool, a->n_waves * a->n_elements);
    s.apertures_m = g_malloc_n(a->n_waves, sizeof *s.apertures_m);
    place_elements(scene, a);
    for (size_t w = 0; w < a->n_waves; w++) {
        ulm_steer_wave(&a->waves[w], scene->angles_rad.values + 2 * (w / firings), scene->focus_m);
        a->waves[w].delay_s = ulm_first_firing(a, w);
        choose_elements(&s, w);
    }
    choose_samples(scene, a);
    make_screen(&s);
    make_envelope(&s);
    return s;
}

void ulm_scanner_clear(ulm_scanner *s) {
    ulm_acquisition_clear(&s->acquisition);
    g_free(s->hears);
    g_free(s->apertures_m);
    g_free(s->screen);
    g_free(s->envelope);
}
