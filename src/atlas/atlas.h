/* The regions of a label image or mask, placed over a result. */
#pragma once
#include "atlas/placement.h"

#define ULM_LARGEST_LABEL 1e15

typedef struct {
    int64_t label;
    char *name;       /* the user's text; the label's digits if it has none */
    double volume_m3; /* within the grid; 0 for a region that only comes near it */
} ulm_region;

typedef struct {
    int n_regions;
    ulm_region *regions; /* by rising label */
    ulm_placement placement;

    ulm_box held;       /* the image's voxels around the grid */
    ulm_affine to_held; /* from the result's metres; the first voxel runs from 0 to 1 */
    uint16_t *voxels;   /* a region's index plus 1, or 0 */
} ulm_atlas;

/** Keeps only the part of the image that covers the grid, and refuses one with no region there.
 *  Without regions.labels, the atlas has no regions. Not collective; every rank gets the same.
 *  Clear the atlas afterwards, on failure too. */
ulm_status ulm_atlas_load(const ulm_atlas_options *options, const ulm_grid *grid, ulm_atlas *atlas,
                          ulm_error *err);
void ulm_atlas_clear(ulm_atlas *atlas);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_atlas, ulm_atlas_clear)

/** The index of the region with this label, or -1. */
int ulm_atlas_find(const ulm_atlas *atlas, int64_t label);

/** The index of the region at a place within the grid; -1 for label 0, or outside the image. */
static inline int ulm_atlas_region_at(const ulm_atlas *atlas, const double position_m[3]) {
    double at[3];
    ulm_affine_apply(&atlas->to_held, position_m, at);
    const int *size = atlas->held.size;
    ULM_EACH_AXIS (k)
        if (!(at[k] >= 0 && at[k] < size[k]))
            return -1;
    const size_t row = (size_t)at[2] * (size_t)size[1] + (size_t)at[1];
    return atlas->voxels[row * (size_t)size[0] + (size_t)at[0]] - 1;
}
