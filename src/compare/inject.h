/* One tile of a map of points, with misses and false points at each rate, against itself without.
 * The errors at one rate include those at the lower ones. */
#pragma once
#include "compare/density.h"
#include "compare/options.h"
#include "compare/similarity.h"

/** A point is a Gaussian of one voxel and of height 1, drawn as far as this. */
enum { ULM_POINT_REACH = 3 };

typedef struct {
    uint32_t tile;  /* among those that are measured */
    uint32_t lasts; /* the last step of the rate at which it is not missed */
    float at[3];    /* in voxels */
} ulm_tile_point;

typedef enum { ULM_FALSE_POINTS, ULM_MISSES, ULM_BOTH_ERRORS, ULM_ERROR_KINDS } ulm_error_kind;

/** Sums over voxels, by zone. A vessel's voxel has a tenth of one point's height, or more. */
typedef struct {
    double voxels[ULM_ZONES], vessel_voxels[ULM_ZONES];
    struct {
        double loss, vessel_loss, squares; /* the first two of 1 - SSIM */
    } at[ULM_ERROR_KINDS][ULM_MOST_RATE_STEPS + 1][ULM_ZONES];
} ulm_damage;

/** Borrows all three. */
typedef struct ulm_injector ulm_injector;
ulm_injector *ulm_injector_new(const ulm_grid *grid, const ulm_density *density,
                               const ulm_sensitivity_options *options);
void ulm_injector_free(ulm_injector *injector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ulm_injector, ulm_injector_free)

/** Draws the points that reach the tile, and raises each zone's peak to what they give. */
void ulm_injector_draw(ulm_injector *injector, ulm_map_tile tile, const ulm_tile_point *points,
                       size_t count, double peaks[ULM_ZONES]);

/** For the tile that was drawn last. `range` is SSIM's. */
ulm_damage ulm_injector_measure(ulm_injector *injector, double range);
