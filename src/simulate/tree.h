#pragma once
#include "simulate/scene.h"

/** As ulm_simulate_flow(), in the scene's tree, stretched to fill the region. Appends to `rows`. */
ulm_status ulm_simulate_tree(const ulm_scene *scene, GArray *rows, ulm_error *err);
