/* The tables that go with a sweep: an IMU's log, poses, and the TUS-REC challenge's calibration.
 * Messages name the file. */
#pragma once
#include "base/error.h"
#include "sweep/poses.h"

typedef struct {
    size_t count;
    double *times_s;       /* rising */
    ulm_affine *attitudes; /* from the sensor's axes to the room's */
    double *forces_m_s2;   /* (sample, axis), in the sensor's axes; or NULL */
} ulm_imu_log;

/** Clear the log on failure too. */
ulm_status ulm_imu_read(const char *path, ulm_imu_log *log, ulm_error *err);
ulm_status ulm_imu_write(const char *path, const ulm_imu_log *log, ulm_error *err);
void ulm_imu_clear(ulm_imu_log *log);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_imu_log, ulm_imu_clear)

/** Reads a pose for each of so many frames, from a table or from an HDF5 file's `tforms`.
 *  `to_tool` takes a frame's coordinates to those of what was tracked, and is NULL if unknown. The
 *  first pose becomes the identity. */
ulm_status ulm_poses_read(const char *path, const ulm_affine *to_tool, size_t frames,
                          ulm_affine *poses, ulm_error *err);
ulm_status ulm_poses_write(const char *path, const ulm_affine *poses, size_t frames,
                           ulm_error *err);

/** Reads a calib_matrix.csv: the pixel's size along x and z, and `to_tool`. */
ulm_status ulm_tool_calibration_read(const char *path, double pixel_m[2], ulm_affine *to_tool,
                                     ulm_error *err);
