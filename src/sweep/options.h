/* What the user says about a sweep, beside where its frames are. */
#pragma once
#include "settings/table.h"
#include "sweep/imu.h"
#include "sweep/speckle.h"
#include "sweep/volume.h"

typedef enum { ULM_SWEEP_DECORRELATION, ULM_SWEEP_NETWORK } ulm_sweep_method;

/** Each `char **` here is NULL-ended, or NULL if it is not given. */
typedef struct {
    char **path;
    double step_m; /* of a motor; NaN if not given */
} ulm_known_poses;

typedef struct {
    char **matrix_path;
    ulm_pixel_scale scale;
    char **calibration_files;
    ulm_known_poses calibration_poses, poses;
    ulm_rows widths_m;
    ulm_sweep_method method;
    char **weights_path;
    bool backwards;
    char **imu_path;
    ulm_imu_mount imu;
    ulm_compounding_choice volume;
} ulm_sweep_options;

extern const ulm_param_table ulm_sweep_options_table;
