#pragma once
#include "localize/localizer.h"
#include "localize/whiten.h"

/** Starts the PSF as a Gaussian of the calibration's widths and corrects it, a few times over, by
 *  the mean of what the fit leaves round isolated bubbles. Collective on the field's team. */
void ulm_learn_psf(ulm_whitener *whitener, ulm_frame like, ulm_calibration *calibration);
