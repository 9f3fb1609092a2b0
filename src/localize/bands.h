/* Separates bubbles by their speed and direction along the axis, which set their Doppler frequency
 * (Huang et al. 2020). A bank of filters runs over one block's frames as they come, and each band
 * is searched alone. */
#pragma once
#include "localize/localizer.h"

typedef struct ulm_bands ulm_bands;

ulm_bands *ulm_bands_new(int count, size_t canvas_length, ulm_localizer *locate);
void ulm_bands_free(ulm_bands *bands);

/** As ulm_propose(). Every voxel of the frame must be a site. */
void ulm_search_bands(ulm_bands *bands, const ulm_frame *frame, bool last, GArray *spots);

double ulm_bands_bytes(int count, size_t canvas_length);
