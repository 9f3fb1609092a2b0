/* Runs a localizer over the frames of a field: the path that calibration and localization share. */
#pragma once
#include "localize/localizer.h"
#include "localize/whiten.h"

/** Hears the spots of one frame of one block, those in its halo too. */
typedef void ulm_spot_taker(void *context, const ulm_frame *frame, size_t frame_index, ulm_box core,
                            const GArray *spots);

typedef struct {
    const ulm_calibration *calibration;
    ulm_whitener *whitener;
    ulm_localizer *locate;
    float threshold, side_lobes; /* as in ulm_frame */
    bool every_voxel;            /* is a site */
    ulm_spot_taker *take;
    void *context;
} ulm_search;

/** Searches `count` evenly spread frames. Collective on the field's team. */
void ulm_search_frames(const ulm_search *search, size_t count);

/** Whether a spot belongs to this core, and is clear of the grid's faces, where half a bubble
 *  cannot be placed. */
bool ulm_spot_is_ours(const ulm_spot *spot, ulm_box core, const ulm_grid *grid);
