/* Vessel trees in SWC: `id type x y z radius parent` on each line, in micrometres. */
#pragma once
#include "base/error.h"
#include "base/points.h"

typedef struct {
    double at_m[3], radius_m;
    int parent; /* its place in the array, which is before this node's; -1 at a root */
} ulm_tree_node;

/** Appends the file's nodes to an empty array. */
ulm_status ulm_swc_read(const char *path, GArray *nodes, ulm_error *err);
