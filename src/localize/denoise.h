#pragma once
#include "localize/sites.h"

/** Non-local means (Buades et al. 2005; for ULM, Song et al. 2018) on the magnitudes of the sites
 *  that are over the noise. `volume` holds them spread, and keeps its phases. */
void ulm_denoise_sites(ulm_sites *sites, float complex *volume);
