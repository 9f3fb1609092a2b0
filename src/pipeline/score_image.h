/* `score` for volumes, against the wires and cysts of a phantom. */
#pragma once
#include "base/error.h"

#include <jansson.h>

/** Of the first frame. */
ulm_status ulm_score_image(const char *volumes_path, const char *truth_path, json_t *figures,
                           ulm_error *err);
