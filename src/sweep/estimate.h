/* From a sweep's links to its poses. */
#pragma once
#include "sweep/curve.h"
#include "sweep/imu.h"

typedef struct {
    ulm_links *links;
    ulm_curve_row *curve; /* an IMU may correct its widths */
    double curve_error;   /* of those, as a share */
    const float *network; /* its parameters, or NULL */
    const ulm_imu *imu;   /* or NULL */
    bool backwards;
    const ulm_listener *listener;
} ulm_sweep_evidence;

ulm_status ulm_sweep_estimate(const ulm_sweep_evidence *evidence, ulm_affine *poses,
                              ulm_error *err);
