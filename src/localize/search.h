/* Turns the frames of a field into sites: the path that calibration and localization share. */
#pragma once
#include "localize/localizer.h"
#include "localize/whiten.h"

/** Searches one frame of one block, with its halo. `spots` is an empty array for its use. */
typedef void ulm_frame_searcher(void *context, const ulm_frame *frame, size_t frame_index,
                                size_t block, GArray *spots);

typedef struct {
    ulm_frame like; /* every frame, but for its sites and volume */
    ulm_whitener *whitener;
    float site_power; /* of the voxels that sites surround; negative for all */
    ulm_frame_searcher *take;
    void *context;
} ulm_search;

/** Searches `count` evenly spread frames. Collective on the field's team. */
void ulm_search_frames(const ulm_search *search, size_t count);

/** Whether a spot belongs to this core, and is clear of the grid's faces, where half a bubble
 *  cannot be placed. */
bool ulm_spot_is_ours(const ulm_spot *spot, ulm_box core, const ulm_grid *grid);
