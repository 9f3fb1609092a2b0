/* The calibration curve: how speckle decorrelates as the probe leaves a plane. For a gap d and a
 * tilt t about x, the likeness is exp(-s^exponent), where
 *
 *     s^2 = ((d + pivot t)^2 + (rocking t)^2) / width^2.
 *
 * The tilt counts because it turns the wavefronts across the thickness of the beam. */
#pragma once
#include "base/numeric.h"
#include "sweep/links.h"
#include "sweep/poses.h"

typedef struct {
    double depth_m, width_m, exponent, pivot_m, rocking_m;
} ulm_curve_row;

typedef struct {
    double likeness;
    double by_gap, by_tilt; /* its derivatives */
} ulm_expectation;

ulm_expectation ulm_curve_expect(const ulm_curve_row *row, double gap_m, double tilt);

/** The same for a patch of a frame whose pose in the other frame's coordinates is `between`. */
ulm_expectation ulm_curve_at(const ulm_curve_row *curve, const ulm_speckle_patch *patch,
                             const ulm_affine *between);

/** The weight of a sighting in a robust fit. */
double ulm_sighting_weight(const ulm_sighting *seen, double expected);

/** That of a Gaussian beam at its waist. The wavelength may be NaN. */
ulm_curve_row ulm_curve_of_width(double depth_m, double width_m, double wavelength_m);

/* A curve has a row for each row of patches, and is released with g_free(). */

/** From pairs of a depth and a width. */
ulm_curve_row *ulm_curve_stated(const ulm_speckle *speckle, const ulm_rows *widths_m,
                                double wavelength_m);

/** From a sweep with known poses. The width is NaN at a depth with no speckle. */
ulm_status ulm_curve_fit(const ulm_links *links, const ulm_affine *poses, double wavelength_m,
                         ulm_curve_row **curve, ulm_error *err);
