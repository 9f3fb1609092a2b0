/* The measures by which trackerless sweeps are compared. */
#pragma once
#include "base/error.h"

/** Against a simulation's truth, or a sweep with known poses. As ulm_score(). */
ulm_status ulm_score_sweep(const char *path, const char *truth_path, char **json, ulm_error *err);
