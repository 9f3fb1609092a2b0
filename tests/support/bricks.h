/* Reading a reduced map. */
#pragma once

#include "map/map.h"
#include "support/testing.h"

typedef struct {
    double density, speed_m_s, velocity_m_s[3];
} map_voxel;

/** Reduces the map, and gives every rank all of it as (z, y, x); released with g_free(). */
map_voxel *whole_map(ulm_map *map, MPI_Comm comm);
