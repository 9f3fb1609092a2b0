#pragma once
#include "refit/paths.h"

/** Where two paths meet and bounce apart, makes them cross instead, as bubbles do. */
void ulm_uncross_paths(const ulm_stage_set *set, ulm_paths *paths);
