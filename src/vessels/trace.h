/* Follows vessels along their tracks, one cross-section at a time. Unlike the skeleton of a map,
 * this needs no threshold, and does not mistake a wide vessel with few tracks for several thin
 * ones. */
#pragma once
#include "vessels/vectors.h"

/** A point of a track; the next lies one step further. */
typedef struct {
    uint32_t tile, index; /* the second along the track */
    uint64_t track;
    float at[3];
} ulm_waypoint;

enum { ULM_UPSTREAM, ULM_DOWNSTREAM };
enum { ULM_NO_NODE = -1, ULM_BEYOND_TILE = -2 };

/** A vessel's cross-section. */
typedef struct {
    double centre[3], tangent[3];
    float spread; /* the tracks' RMS distance from the centre */
    float tracks;
    uint32_t tile;
    int32_t neighbour[2]; /* up and downstream, among the tile's nodes; a branch names its parent */
} ulm_node;

/** Appends the nodes of one tile's waypoints, which are in order by track. */
void ulm_trace_nodes(const ulm_waypoint *waypoints, size_t count, bool planar, GArray *nodes);
