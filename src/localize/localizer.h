/* What each localization method provides. A new one is a source file and a row in localize.c. */
#pragma once
#include "localize/calibration.h"
#include "localize/noise.h"
#include "localize/sites.h"

/** A bubble found, in voxels of the grid and units of the noise. */
typedef struct {
    double at[3];
    double error[3]; /* one standard deviation, from the noise alone */
    float complex amplitude;
    int frame, path; /* localizers leave these to their callers; `path` is as in ulm_point */
} ulm_spot;

/** However bright a bubble, the PSF's errors limit how well it is placed: in wavelengths. */
#define ULM_LEAST_ERROR 0.025

typedef struct {
    const ulm_calibration *calibration;
    const ulm_noise *noise;
    ulm_sites *sites;
    float threshold;  /* the least power of a bubble, over the local noise */
    float side_lobes; /* and the least share of a bright neighbour's */
    float unnoticed;  /* a side lobe of less power need not be subtracted */
    /* The sites, spread on their canvas. `fit` leaves in it what its bubbles do not explain. */
    float complex *volume;
} ulm_frame;

/** A bubble is dimmer at the voxels around it, so the search starts at this share of the threshold.
 */
#define ULM_SEED_SHARE 0.6F

/** Appends the frame's spots to an empty array. */
typedef void ulm_localizer(const ulm_frame *frame, GArray *spots);

ulm_localizer ulm_locate_by_fit, ulm_locate_by_radial_symmetry, ulm_locate_by_centroid,
    ulm_locate_by_gaussian, ulm_locate_by_correlation;

/** One round of the fit, which prunes nothing: enough to start the refit's paths. */
ulm_localizer ulm_locate_by_quick_fit;

static inline double ulm_threshold_at(const ulm_frame *frame, const double at[3]) {
    return frame->threshold * ulm_noise_excess(frame->noise, at);
}

/** The squared distance between two points, in widths of the PSF. */
static inline double ulm_separation(const ulm_optics *optics, const double a[3],
                                    const double b[3]) {
    return ulm_square((a[0] - b[0]) / optics->width[0]) +
           ulm_square((a[1] - b[1]) / optics->width[1]) +
           ulm_square((a[2] - b[2]) / optics->width[2]);
}

/** Within this separation, main lobes and first side lobes overlap. */
#define ULM_NEIGHBOURLY 20.0

/** The power that a bubble of power `bright` may leave unexplained at a separation. */
static inline double ulm_stray_power(const ulm_frame *frame, double bright, double separation) {
    return frame->side_lobes * bright * ULM_NEIGHBOURLY / MAX(separation, ULM_NEIGHBOURLY);
}
