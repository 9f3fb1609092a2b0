/* Undoes the bubbles' motion between the firings of a frame.
 *
 * A firing's volumes are a time series at the frame rate, early or late by that firing's time. Each
 * is interpolated to the middle of the frame, in the band round the local Doppler frequency. That
 * restores both the phase, whose loss cancels fast axial bubbles, and the position. The firings
 * themselves are never stored: their first few moments in time hold the same. */
#pragma once
#include "compound/doppler.h"

/** Replaces the block's first component. */
void ulm_align_firings(const ulm_volumes *block, const ulm_compounding *compounding,
                       const ulm_doppler *doppler, double frame_rate_hz);
