/* The vessels as centre lines, cut into segments at their branch points. Every rank holds all. */
#pragma once
#include "base/buckets.h"
#include "formats/track_source.h"
#include "vessels/vectors.h"

/** A point of a centre line. */
typedef struct {
    double centre[3], tangent[3];
    double side[3]; /* at right angles, and carried along without twist */
    double length;  /* of the line that it stands for */
    float spread, tracks;
    uint32_t segment;
    bool is_branch_point; /* which other segments share */
} ulm_station;

/** NaN where a figure cannot be had. */
typedef struct {
    size_t first, count; /* stations, in the direction of flow */
    int64_t ends[2];     /* numbers that meeting segments share */
    double length_m, distance_metric, angles_rad_m;
    double diameter_m, mean_speed_m_s, peak_speed_m_s, flow_m3_s;
    double bubble_speed_m_s, tracks; /* the second per cross-section */
    double pulsatility;
    double correlation, z_score, flux_change;
    bool activated;
} ulm_segment;

typedef struct {
    ulm_station *stations;
    ulm_segment *segments;
    size_t n_stations, n_segments, branch_points;
    double wavelength_m;
    ulm_buckets near; /* the stations, filed as far as each reaches */
} ulm_network;

/** The lines and their shapes. Collective. Clear the network on failure too. */
ulm_status ulm_find_network(const ulm_track_source *source, double memory_bytes,
                            ulm_network *network, ulm_error *err);
void ulm_network_clear(ulm_network *network);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_network, ulm_network_clear)

/** How far from its centre line a track may still belong to a vessel. */
static inline double ulm_station_reach(const ulm_station *station) {
    return 2.5 * station->spread + 0.2;
}
