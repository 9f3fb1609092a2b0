/* The automatic smoothing, on noisy points of known curves. Lengths are in wavelengths. */
#include "support/testing.h"
#include "track/smooth.h"

enum { FRAMES = 400 };

typedef void curve(double frame, double at[3]);

typedef struct {
    double error;       /* RMS, over the noise's */
    double radius;      /* the mean distance from the z axis */
    double pulsatility; /* of the speed, at one beat in 50 frames */
} outcome;

static outcome smooth(curve *truth) {
    const double noise = 0.05;
    const float error_m = (float)(noise * WAVELENGTH);
    ulm_random random = {5};
    ulm_point points[FRAMES];
    double at[3], mean_speed = 0;
    for (int f = 0; f < FRAMES; f++) {
        points[f] = (ulm_point){f, .error_m = {error_m, error_m, error_m}};
        truth(f, at);
        ULM_EACH_AXIS (k)
            points[f].position_m[k] = (at[k] + noise * ulm_normal(&random)) * WAVELENGTH;
    }
    const ulm_track_options options = {
        .smoothing_wavelengths = NAN, .wavelength_m = WAVELENGTH, .frame_rate_hz = FRAME_RATE};
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row);
    ulm_smooth_track(points, FRAMES, 0, &options, rows);
    outcome o = {0};
    for (guint f = 0; f < FRAMES; f++) {
        const ulm_track_row *row = &g_array_index(rows, ulm_track_row, f);
        truth(f, at);
        ULM_EACH_AXIS (k)
            o.error += ulm_square(row->position_m[k] / WAVELENGTH - at[k]) / (3 * FRAMES);
        o.radius += hypot(row->position_m[ULM_X], row->position_m[ULM_Y]) / WAVELENGTH / FRAMES;
        mean_speed += ulm_length(row->velocity_m_s);
        o.pulsatility += 2 * ulm_length(row->velocity_m_s) * cos(2 * M_PI * f / 50);
    }
    return (outcome){sqrt(o.error) / noise, o.radius, o.pulsatility / mean_speed};
}

static void line(double frame, double at[3]) {
    ULM_EACH_AXIS (k)
        at[k] = 0.1 * frame;
}

static void coil(double frame, double at[3]) {
    at[ULM_X] = 0.5 * cos(0.2 * frame);
    at[ULM_Y] = 0.5 * sin(0.2 * frame);
    at[ULM_Z] = 0.02 * frame;
}

static void pulsing(double frame, double at[3]) {
    line(frame + 0.3 * 50 / (2 * M_PI) * sin(2 * M_PI * frame / 50), at);
}

Test(smoothing, is_strong_on_a_straight_steady_path) {
    cr_expect_lt(smooth(line).error, 0.22);
}

Test(smoothing, keeps_a_coil_of_half_a_wavelength) {
    const outcome o = smooth(coil);
    expect_near(o.radius, 0.5, 0.02);
    cr_expect_lt(o.error, 0.5);
}

Test(smoothing, keeps_pulsation) {
    const outcome o = smooth(pulsing);
    expect_near(o.pulsatility, 0.3, 0.02);
    cr_expect_lt(o.error, 0.33);
}
