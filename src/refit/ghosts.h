/* Echoes that move like bubbles and are none. */
#pragma once
#include "refit/paths.h"

/** Drops the paths that may be lobes of a bright bubble, or the negatives that the clutter filter
 *  leaves where bubbles linger. `satellites`, faint paths in lockstep with a bright one, go too if
 *  asked; a new path of a real bubble may look like one until it has settled. */
void ulm_drop_ghosts(const ulm_stage_set *set, bool satellites, ulm_paths *paths);

/** Drops the spots that may be a bead's lobe, or whose ulm_separation() from one is under `apart`.
 */
void ulm_drop_explained(const ulm_stage_set *set, const ulm_paths *paths, double apart,
                        GArray *spots);

/** Drops the spots that keep coming back to one place. A bubble there would have made a path, so
 *  they are tissue that the filter left, flickering about the threshold. Collective. */
void ulm_drop_standing(const ulm_stage_set *set, GArray *spots);
