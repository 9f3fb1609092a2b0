/* A stimulus file, as a level from 0 to 1 in each frame. */
#pragma once
#include "formats/track_source.h"

/** The file has the columns `onset` and `duration`, or `time` and `value`, each value holding until
 * the next. The vessels answer `delay_s` later. Release *levels with g_free(), on failure too. */
ulm_status ulm_read_stimulus(const ulm_track_source *source, const char *path, double delay_s,
                             double **levels, ulm_error *err);
