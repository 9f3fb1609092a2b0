/* Links each frame's points to the tracks so far. */
#pragma once
#include "base/points.h"

typedef struct {
    double max_speed_m_s;
    int max_gap;    /* frames in a row that a track may go unseen */
    int min_points; /* detections in a track that is kept */
    double smoothing_wavelengths;
    double wavelength_m, frame_rate_hz; /* of the recording */
} ulm_track_options;

/** For points in ulm_point_order(), gives the index of each one's predecessor, or -1. */
void ulm_link(const ulm_point *points, int count, const ulm_track_options *options, int *previous);
