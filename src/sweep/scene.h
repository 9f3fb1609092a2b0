/* The keys of a simulated sweep. */
#pragma once
#include "settings/table.h"

typedef enum {
    ULM_NO_SWEEP,
    ULM_SWEEP_STRAIGHT,
    ULM_SWEEP_FAN,
    ULM_SWEEP_S,
    ULM_SWEEP_BACK_AND_FORTH,
    ULM_SWEEP_ROCKING
} ulm_sweep_course;
extern const char *const ulm_sweep_courses[];

typedef struct {
    ulm_sweep_course course;
    int frames, structures;
    double rate_hz, length_m, turn_rad, unevenness, tremor[2];
    double pixels[2], pixel_m, wavelength_m, resolution_m[3];
    double snr_db, shape_db;
    double imu_noise[2], imu_bias[2];
} ulm_sweep_scene;

#define ULM_SWEEP_SCENE_PARAM(start, name, field, kind, value, low, high)                          \
    .key = "sweep." name, .offset = (start) + offsetof(ulm_sweep_scene, field), .type = (kind),    \
    .preset = (value), .min = (low), .max = (high)

/** The rows of a table in whose struct the scene begins at the offset `start`. */
// clang-format off
#define ULM_SWEEP_SCENE_PARAMS(start)                                                              \
    {ULM_SWEEP_SCENE_PARAM(start, "path", course, ULM_CHOICE, "none", 0, 0),                       \
     .choices = ulm_sweep_courses,                                                                 \
     .help = "Makes a freehand 2D sweep instead, for which only `seed` and these keys count."},    \
    {ULM_SWEEP_SCENE_PARAM(start, "frames", frames, ULM_INTEGER, "200", 3, 1e5),                   \
     .help = "In the sweep. Its calibration sweep has as many, up to 200."},                       \
    {ULM_SWEEP_SCENE_PARAM(start, "frame_rate_hz", rate_hz, ULM_NUMBERS, "40", 5, 1e4),            \
     .help = "Frames a second. The IMU reads 200 times a second."},                                \
    {ULM_SWEEP_SCENE_PARAM(start, "length_mm", length_m, ULM_NUMBERS, "30", -1000, 1000),          \
     .to_si = 1e-3, .help = "Travelled by the image's centre; negative towards -y."},              \
    {ULM_SWEEP_SCENE_PARAM(start, "turn_deg", turn_rad, ULM_NUMBERS, "20", 1, 90),                 \
     .to_si = M_PI / 180, .help = "The range of a fan's tilt, or of an S's heading."},             \
    {ULM_SWEEP_SCENE_PARAM(start, "unevenness", unevenness, ULM_NUMBERS, "0.4", 0, 1),             \
     .help = "How far the speed swings, as a share of its mean."},                                 \
    {ULM_SWEEP_SCENE_PARAM(start, "tremor", tremor, ULM_NUMBERS, "[0.15, 0.4]", 0, 5), .count = 2, \
     .help = "The hand's wobble about each axis: millimetres and degrees, RMS."},                  \
    {ULM_SWEEP_SCENE_PARAM(start, "pixels", pixels, ULM_NUMBERS, "256", 48, 2048), .count = 2,     \
     .one_for_all = true, .help = "Along x and z."},                                               \
    {ULM_SWEEP_SCENE_PARAM(start, "pixel_mm", pixel_m, ULM_NUMBERS, "0.1", 0.01, 1),               \
     .to_si = 1e-3, .help = "Their size."},                                                        \
    {ULM_SWEEP_SCENE_PARAM(start, "wavelength_mm", wavelength_m, ULM_NUMBERS, "0.2", 0.01, 2),     \
     .to_si = 1e-3, .help = "Of the pulse."},                                                      \
    {ULM_SWEEP_SCENE_PARAM(start, "resolution_mm", resolution_m, ULM_NUMBERS, "[0.4, 0.9, 0.3]",   \
                           0.01, 10), .count = 3, .to_si = 1e-3,                                   \
     .help = "The PSF's width at -6 dB along x, y and z, at the focus."},                          \
    {ULM_SWEEP_SCENE_PARAM(start, "snr_db", snr_db, ULM_NUMBERS, "25", -20, 100),                  \
     .help = "Of the speckle at the top of the image. It is 10 dB less at the bottom."},           \
    {ULM_SWEEP_SCENE_PARAM(start, "shape_db", shape_db, ULM_NUMBERS, "-12", -60, 30),              \
     .help = "The contrast of an ellipsoid halfway along; 0 for none."},                           \
    {ULM_SWEEP_SCENE_PARAM(start, "structures", structures, ULM_INTEGER, "4", 0, 32),              \
     .help = "Bright sheets and cords that run along the sweep, and so stay in view."},            \
    {ULM_SWEEP_SCENE_PARAM(start, "imu_noise", imu_noise, ULM_NUMBERS, "[0.05, 0.02]", 0, 10),     \
     .count = 2, .help = "In each reading: degrees, and m/s2."},                                   \
    {ULM_SWEEP_SCENE_PARAM(start, "imu_bias", imu_bias, ULM_NUMBERS, "[0.05, 0.05]", 0, 10),       \
     .count = 2, .help = "On each axis, RMS: the orientation's drift in degrees a second, and "    \
                         "m/s2."}
// clang-format on
