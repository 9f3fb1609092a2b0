/* What localization learns from the data, once for a study. */
#pragma once
#include "localize/carrier.h"
#include "localize/psf.h"

/** All doubles, so that it travels and is stored as one array. Lengths are in voxels. */
typedef struct {
    ulm_carrier carrier;
    double blur;       /* standard deviation of the Gaussian along z that matches the pulse */
    double blur_noise; /* the power of unit noise after that filter */
    double width[3];   /* standard deviations of a Gaussian like the PSF's main lobe */
    double bubbles;    /* how many bright, isolated ones these were measured on */
} ulm_optics;

typedef struct {
    ulm_imaging imaging;
    ulm_optics optics;
    ulm_psf psf;
} ulm_calibration;

/** An empty one of the right size, to be loaded or received. */
static inline ulm_calibration ulm_calibration_new(const ulm_imaging *imaging) {
    return (ulm_calibration){.imaging = *imaging, .psf = ulm_psf_new(imaging)};
}

static inline void ulm_calibration_clear(ulm_calibration *calibration) {
    ulm_psf_clear(&calibration->psf);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_calibration, ulm_calibration_clear)

enum { ULM_CALIBRATION_FRAMES = 64 }; /* in which the bubbles are counted */

/** Whether it may serve later ensembles. One made before the bubbles arrive may not. */
static inline bool ulm_calibration_is_sound(const ulm_calibration *calibration) {
    return calibration->optics.bubbles >= 100;
}
