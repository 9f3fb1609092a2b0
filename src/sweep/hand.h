/* How a simulated hand moves the probe, and what an IMU on it reads. */
#pragma once
#include "sweep/frames.h"
#include "sweep/scene.h"
#include "sweep/tables.h"

ulm_grid ulm_sweep_scene_grid(const ulm_sweep_scene *scene);

/** In the coordinates of the pose at frame 0. Frames may be fractions. */
ulm_affine ulm_hand_pose(const ulm_sweep_scene *scene, uint64_t seed, double frame);

/** The frame at which the probe is halfway to its farthest point, were its speed even. */
double ulm_hand_halfway(const ulm_sweep_scene *scene);

/** Of a sensor at the origin of the frames' coordinates, along their axes. */
ulm_imu_log ulm_hand_imu(const ulm_sweep_scene *scene, uint64_t seed);
