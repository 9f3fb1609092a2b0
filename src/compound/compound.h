/* The part of compounding that is not linear in the echoes, and so must wait for the clutter
 * filter.
 */
#pragma once
#include "base/imaging.h"
#include "beamform/compounding.h"
#include "parallel/field.h"

/** Combines each frame's components into the first. Collective on the field's team. */
void ulm_compound(ulm_field *field, const ulm_compounding *compounding, const ulm_imaging *imaging,
                  double frame_rate_hz);
