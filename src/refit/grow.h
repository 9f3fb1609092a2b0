/* Starts paths, and makes them longer. */
#pragma once
#include "refit/paths.h"

/** Adds a path for each chain of linked points, where `previous` is as from ulm_link(). */
void ulm_add_paths(const ulm_stage_set *set, const GArray *points, const int *previous,
                   ulm_paths *paths);

/** Tries a few more frames at each end. */
void ulm_extend_paths(const ulm_stage_set *set, ulm_paths *paths);

/** Joins each path to one that begins where and as it ends. */
void ulm_join_paths(const ulm_stage_set *set, ulm_paths *paths);
