/* Resolution and contrast of an envelope image, as in the PICMUS challenge. NaN where they cannot
 * be had. */
#pragma once
#include "base/imaging.h"

typedef struct {
    double fwhm_m[3], offset_m; /* the second from where it should be */
} ulm_wire_figures;

/** Of the brightest voxel within two wavelengths of a place, with linear interpolation. */
ulm_wire_figures ulm_measure_wire(const ulm_imaging *imaging, const float *envelope,
                                  const double place_m[3]);

typedef struct {
    double cnr_db, gcnr;
} ulm_cyst_figures;

/** Between the inner 80% of its radius and a shell from 120% to 160%. */
ulm_cyst_figures ulm_measure_cyst(const ulm_imaging *imaging, const float *envelope,
                                  const double centre_m[3], double radius_m);
