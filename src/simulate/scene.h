/* What to simulate, in SI. */
#pragma once
#include "base/acquisition.h"
#include "base/error.h"
#include "settings/table.h"
#include "sweep/scene.h"

typedef enum { ULM_MATRIX_PROBE, ULM_ROW_COLUMN_PROBE, ULM_LINEAR_PROBE } ulm_probe_kind;

typedef struct {
    ulm_probe_kind probe;
    int elements;
    bool dead_rows;
    double pitch_m;
    double center_frequency_hz, sampling_frequency_hz, bandwidth, sound_speed_m_s;
    bool rf;
    ulm_rows angles_rad; /* azimuth, elevation */
    double focus_m;
    int firings_per_angle;
    double frame_rate_hz, firing_rate_hz;
    int frames;
    double region_m[3][2], step_m;
    int vessels;
    double bubbles, peak_speed_m_s[2], strength_sigma;
    double strength_range_db, flicker, mean_life, pulsatility, opposed_gap_m;
    bool log_speeds;
    int tissue_scatterers;
    double tissue_motion_m, tissue_db, noise_db;
    double tissue_churn_m, skull_db;
    ulm_rows wires_m, cysts_m; /* places; places and radii */
    double wire_db;
    double shift_m[3], drift_m_s[3];
    double breathing_m[3], breathing_turn_rad[3], breathing_bend, breathing_rate_hz;
    double aberration_s, screen_depth_m, amplitude_screen_db, stated_sound_speed_m_s,
        attenuation_db_m_hz;
    double dead_channels, noisy_channels, clipped_channels;
    double outside_bubbles, outside_db;
    ulm_rows pulses;
    double pressure_pa;
    char **tree_path;
    int seed;
    ulm_sweep_scene sweep;
} ulm_scene;

extern const ulm_param_table ulm_scene_table;

#define ULM_HEART_RATE_HZ 6.0
enum { ULM_MOST_PULSES = 8 };

/** The random streams of a scene; noise has one per frame, from ULM_NOISE_STREAM on. */
enum { ULM_FLOW_STREAM, ULM_TISSUE_STREAM, ULM_SCREEN_STREAM, ULM_HISS_STREAM, ULM_NOISE_STREAM };

/** Refuses keys that do not go together. */
ulm_status ulm_scene_check(const ulm_scene *scene, ulm_error *err);
