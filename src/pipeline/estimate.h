#pragma once
#include "pipeline/plan.h"

/** Times a few frames on this rank alone. Tells the listener the job's time and disk space, and how
 *  to submit it. `source` is the configuration and its overrides, as typed. */
ulm_status ulm_tell_estimate(const ulm_listener *listener, const ulm_study *study,
                             const ulm_plan *plan, const char *source, ulm_error *err);
