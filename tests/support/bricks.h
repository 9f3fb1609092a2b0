/* Reading a drawn map. */
#pragma once

#include "map/map.h"
#include "support/testing.h"

typedef struct {
    double density, speed_m_s, velocity_m_s[3];
} map_voxel;

/** Gives every rank all of the map as (z, y, x); released with g_free(). */
map_voxel *whole_map(ulm_map *map, MPI_Comm comm);
