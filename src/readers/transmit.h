/* Waves from what scanners and users say of them. */
#pragma once
#include "base/acquisition.h"
#include "base/error.h"

/** Fits a wave to the times at which its pulse leaves each element, on the clock of the samples.
 * NaN marks an element that does not fire. Stored angles are not used, as converters mix up their
 *  conventions. Call it for each wave in turn. */
ulm_status ulm_fit_wave(ulm_acquisition *acquisition, size_t wave, const double *times_s,
                        ulm_error *err);

/** Steered by an azimuth and an elevation; a focus is 0 for a plane wave and negative for a
 *  diverging one. */
void ulm_steer_wave(ulm_wave *wave, const double angles_rad[2], double focus_m);

/** The wave's delay_s if time is 0 when the first element fires. */
double ulm_first_firing(const ulm_acquisition *acquisition, size_t wave);

/** The same firing delays, in a medium of another sound speed. */
void ulm_refract_wave(ulm_wave *wave, double sound_speed_m_s);
