/* Passes over whole volumes, from which the paths are subtracted. */
#pragma once
#include "localize/whiten.h"
#include "refit/paths.h"

/** Gives the field back what the clutter filter took of the paths' echoes. Unless `spots` is NULL,
 *  also appends those in this rank's blocks that no path explains. Collective. */
void ulm_search_residual(const ulm_stage_set *set, ulm_whitener *whitener, const ulm_paths *paths,
                         GArray *spots);
