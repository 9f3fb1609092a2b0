/* What the user says of a recording, in SI. It overrides the file, which is often silent or wrong.
 * Whatever is not said is NaN, NULL, empty or ULM_AUTO. */
#pragma once
#include "base/numeric.h"

typedef enum { ULM_PROBE_AUTO, ULM_MATRIX, ULM_ROW_COLUMN, ULM_LINEAR } ulm_probe_choice;
typedef enum { ULM_ZERO_AUTO, ULM_ZERO_AT_ORIGIN, ULM_ZERO_AT_FIRST_FIRING } ulm_time_zero;

typedef struct {
    ulm_probe_choice kind;
    double elements[2], pitch_m[2], element_width_m;
    bool dead_rows, y_falls;
    ulm_rows positions_m;
} ulm_stated_probe;

typedef struct {
    double frame_rate_hz, firing_rate_hz;
    double wavelength_m, center_frequency_hz, sound_speed_m_s;
    bool conjugate;

    /* Where the samples are. */
    char **variables, **axes, **setup;
    int buffer, firings_per_frame;
    int type; /* of a raw file: among ulm_raw_types */
    int header_bytes;
    ulm_rows shape;

    /* Volumes. */
    double voxel_m[3], origin_m[3];

    /* Channel data. */
    double sampling_frequency_hz, demodulation_frequency_hz, bandwidth;
    double first_sample_s, time_offset_s;
    ulm_time_zero time_zero;
    ulm_rows angles_rad;
    double focus_m;
    ulm_stated_probe probe;
} ulm_stated;

/** "auto", then the names of ulm_sample_type. */
extern const char *const ulm_raw_types[];
