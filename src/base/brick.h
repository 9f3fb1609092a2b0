/* A small cube of the fine map. A whole brain is nearly all empty, so only the bricks that a track
 * touches are ever made. */
#pragma once
#include <stdint.h>

enum { ULM_BRICK_EDGE = 16, ULM_BRICK_VOXELS = ULM_BRICK_EDGE * ULM_BRICK_EDGE * ULM_BRICK_EDGE };

typedef struct {
    int low[3];
    uint32_t density[ULM_BRICK_VOXELS]; /* (z, y, x) */
    float speed_m_s[ULM_BRICK_VOXELS];
    float velocity_m_s[ULM_BRICK_VOXELS][3];
} ulm_brick;
