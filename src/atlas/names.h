#pragma once
#include "atlas/atlas.h"

/** Renames the regions that the file lists. With `rounded`, their labels were stored as float32,
 *  which has too few digits for the largest of the Allen atlas. */
ulm_status ulm_name_regions(const char *path, bool rounded, ulm_atlas *atlas, ulm_error *err);
