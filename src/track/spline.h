/* Smooths a bubble's positions, which are a frame apart. */
#pragma once
#include <stddef.h>

/** Lengths are in wavelengths. */
typedef struct {
    double measured[3], weight[3]; /* one over the variance; 0 where nothing was measured */
    double smooth[3];              /* the fit so far, which sets the directions; or all 0 */
} ulm_knot;

/** The frames, each way, over which the path's bend and its speed are smoothed. */
typedef struct {
    double across, along;
} ulm_horizon;

/** Two knots at least must have weight. Returns minus twice the log likelihood of the measurements
 *  under this horizon, but for a constant. */
double ulm_fit_spline(ulm_knot *knots, size_t count, ulm_horizon horizon);

/** The frames in which the fit so far travels a wavelength, up to a limit. */
double ulm_frames_per_wavelength(const ulm_knot *knots, size_t count);
