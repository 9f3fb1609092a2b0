/* A sweep's frames, compounded into a volume in the first frame's coordinates. */
#pragma once
#include "base/error.h"
#include "sweep/frames.h"
#include "sweep/poses.h"

typedef enum { ULM_VOXEL_UNSEEN, ULM_VOXEL_SEEN, ULM_VOXEL_FILLED } ulm_voxel_origin;

typedef struct {
    ulm_grid grid;
    float *values;   /* (z, y, x): the mean of the pixels in each voxel; 0 if unseen */
    uint8_t *origin; /* likewise, of ulm_voxel_origin */
} ulm_sweep_volume;

typedef struct {
    double step_m, max_gap_m; /* NaN if automatic */
} ulm_compounding_choice;

/** Clear the volume on failure too. */
ulm_status ulm_sweep_compound(const ulm_sweep_frames *frames, const ulm_affine *poses,
                              ulm_compounding_choice choice, double most_bytes,
                              ulm_sweep_volume *volume, ulm_error *err);
void ulm_sweep_volume_clear(ulm_sweep_volume *volume);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_sweep_volume, ulm_sweep_volume_clear)

/** The length of the path of the image's centre. */
double ulm_sweep_length(const ulm_grid *grid, const ulm_affine *poses, size_t frames);
