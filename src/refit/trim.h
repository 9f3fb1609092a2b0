/* Cuts paths by what the last sweep measured along them. */
#pragma once
#include "refit/paths.h"

/** Keeps the stretches in which a bubble was heard. */
void ulm_trim_paths(const ulm_stage_set *set, ulm_paths *paths);

/** Cuts out the stretches in which a path lies between two bubbles, to have them found anew. */
void ulm_cut_blends(const ulm_stage_set *set, ulm_paths *paths);
