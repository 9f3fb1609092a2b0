/* The keys of `stitch`. */
#pragma once
#include "settings/table.h"

typedef enum { ULM_POSES_AUTO, ULM_POSES_START, ULM_POSES_FIXED } ulm_pose_use;

typedef struct {
    char **poses_path;
    ulm_pose_use use;
    double turn_rad, shift_m;
} ulm_stitch_options;

extern const ulm_param_table ulm_stitch_table;
