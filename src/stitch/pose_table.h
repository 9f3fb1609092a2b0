/* Poses as a table that people can edit: x_mm, y_mm, z_mm, rx_deg, ry_deg, rz_deg. */
#pragma once
#include "base/error.h"
#include "stitch/rigid.h"

/** Fills `count` poses, in metres and in the coordinates of the first. */
ulm_status ulm_read_pose_table(const char *path, size_t count, ulm_affine *poses, ulm_error *err);

/** With a last column of `names`. */
ulm_status ulm_write_pose_table(const char *path, size_t count, const ulm_affine *poses,
                                const char *const *names, ulm_error *err);
