/* The restorer's lessons: simulated signed reflectivity, in noise or behind a simulated probe. */
#pragma once
#include "base/random.h"

/** Makes one lesson, and adds the gradient of its loss. */
double ulm_restorer_loss(ulm_random *random, const float *parameters, float *gradients);
