/* Undoes a screen on the channels' samples, before any beamformer sees them. A sheet is left to
 * delay-and-sum. */
#pragma once
#include "base/screen.h"
#include "beamform/intake.h"

typedef struct ulm_equalizer ulm_equalizer;

/** Borrows neither. */
ulm_equalizer *ulm_equalizer_new(const ulm_acquisition *acquisition, const ulm_screen *screen);
void ulm_equalizer_free(ulm_equalizer *equalizer);

/** Replaces a view of so many frames with one of its own, which is complex even for RF. */
void ulm_equalize(ulm_equalizer *equalizer, size_t frames, ulm_channel_view *view);
