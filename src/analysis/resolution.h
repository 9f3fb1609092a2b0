/* Resolution by Fourier shell correlation (van Heel and Schatz 2005) between the density maps of
 * two halves of the tracks. */
#pragma once
#include "formats/track_source.h"

#include <jansson.h>

typedef struct {
    double step_m;   /* NaN: the map's, or finer if that limits the answer */
    int most_voxels; /* along a side of the transform */
} ulm_resolution_options;

/** Adds `resolution` and `resolution_um` to the findings. Collective. */
ulm_status ulm_find_resolution(const ulm_track_source *source, ulm_resolution_options options,
                               json_t *findings, ulm_error *err);

/** What all ranks together need for it. */
double ulm_resolution_bytes(const ulm_track_source *source, ulm_resolution_options options);
