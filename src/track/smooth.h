#pragma once
#include "track/link.h"

/** Appends one row for each frame from the first point's to the last's, gaps included, with
 * smoothed positions and their velocities. There must be two points at least. */
void ulm_smooth_track(const ulm_point *points, size_t count, int64_t track,
                      const ulm_track_options *options, GArray *rows);
