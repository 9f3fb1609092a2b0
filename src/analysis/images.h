/* The conventional images, on the grid of the volumes. */
#pragma once
#include "parallel/field.h"

/** The first component's mean power over at most `frames` frames, as (z, y, x), on the team's rank
 *  0; NULL elsewhere. Released with g_free(). Collective on the team. */
float *ulm_mean_power_image(const ulm_field *field, size_t frames);
