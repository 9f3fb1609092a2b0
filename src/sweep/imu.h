/* What an IMU on the probe adds: the orientation, the direction of travel, and a check of scale. */
#pragma once
#include "sweep/tables.h"

typedef struct {
    double start_s; /* the first frame's time in the log; NaN for the log's start */
    double rotation_rad[3], position_m[3]; /* of the sensor, in a frame's coordinates */
    double error_rad;
} ulm_imu_mount;

typedef struct {
    size_t frames;
    double rate_hz;
    const ulm_imu_mount *mount;
    const ulm_imu_log *log;
    double start_s;
    ulm_affine to_sensor;
    ulm_affine *attitudes; /* of each frame, in the first frame's axes */
} ulm_imu;

/** Borrows the log and the mount. Clear it on failure too. */
ulm_status ulm_imu_align(const ulm_imu_log *log, const ulm_imu_mount *mount, size_t frames,
                         double rate_hz, ulm_imu *imu, ulm_error *err);
static inline void ulm_imu_release(ulm_imu *imu) {
    g_clear_pointer(&imu->attitudes, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_imu, ulm_imu_release)

/** What the IMU felt over what a path says, and that ratio's standard error, which may be
 *  infinite. A mirrored path gives the opposite ratio. */
typedef struct {
    double ratio, error;
} ulm_agreement;

/** In the turns out of the plane. */
ulm_agreement ulm_imu_compare_turns(const ulm_imu *imu, const ulm_affine *poses);

/** In the acceleration across the plane. */
ulm_agreement ulm_imu_compare_travel(const ulm_imu *imu, const ulm_affine *poses);

/** The largest difference in the turn within the plane over a second, which images measure well. */
double ulm_imu_discord(const ulm_imu *imu, const ulm_affine *poses);
