#pragma once
#include "localize/whiten.h"

/** Measures the PSF's widths, and the filter that matches the pulse. Collective on the field's
 * team. */
void ulm_measure_widths(ulm_whitener *whitener, const ulm_imaging *imaging, ulm_optics *optics);
