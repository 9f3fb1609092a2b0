/* What the formats share as they fill a recording. */
#pragma once
#include "base/points.h"
#include "readers/recording.h"

extern const ulm_format ulm_uff_format, ulm_uff_volumes_format, ulm_zea_format,
    ulm_verasonics_format, ulm_must_format, ulm_volumes_format, ulm_ultratrace_format,
    ulm_block_format, ulm_plain_format;

void ulm_add_need(ulm_recording *recording, const char *key, const char *meaning);

/** Adds a layout for the container's array of this name, with its axes still to be named. */
ulm_status ulm_add_layout(ulm_recording *recording, const char *name, ulm_error *err);

/** Names the first layout's axes, unless `axes` is NULL, and takes the recording's kind and sizes
 * from it. Channel data then has its acquisition allocated, with all that may be unknown NaN. */
ulm_status ulm_take_layout(ulm_recording *recording, const char *axes, ulm_error *err);

/** The second half of that, for counts found another way. */
ulm_status ulm_begin_channels(ulm_recording *recording, size_t waves, size_t channels,
                              size_t samples, ulm_error *err);

/** Sets the frame rate, and adds pauses, from the time between each frame and the next. Those that
 *  are unknown, or not positive, count as pauses. */
void ulm_take_periods(ulm_recording *recording, const double *periods_s);

/** Applies the statements, and checks the whole. */
ulm_status ulm_apply_stated(ulm_recording *recording, const ulm_stated *stated, ulm_error *err);

/** Describes a recording whose first layout holds a bare array, from the statements. `axes` stands
 *  in for those stated, and may be NULL. */
ulm_status ulm_open_plain(ulm_recording *recording, const ulm_stated *stated, const char *axes,
                          ulm_error *err);

static inline const char *ulm_stated_variable(const ulm_stated *stated, const char *otherwise) {
    return stated->variables ? stated->variables[0] : otherwise;
}

static inline double ulm_positive_or_nan(double number) {
    return number > 0 && isfinite(number) ? number : NAN;
}
