#pragma once
#include "aberration/aperture.h"
#include "aberration/listen.h"
#include "base/screen.h"

/** Mutes dead channels and turns down noisy ones, by what they hear from `count` arbitrary places.
 *  Returns whether it changed a weight. */
bool ulm_weigh_channels(const ulm_aperture *aperture, const ulm_heard *heard, size_t count,
                        ulm_screen *screen);
