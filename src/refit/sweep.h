#pragma once
#include "refit/paths.h"

/** Fits each path once to the volumes, with the others subtracted. Collective on the field's team.
 */
void ulm_sweep_paths(const ulm_stage_set *set, ulm_paths *paths);
