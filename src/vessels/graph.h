/* From traced nodes to segments, without the stubs and doubles that noise leaves. */
#pragma once
#include "vessels/network.h"

/** Fills the network's stations and segments with what the nodes (of ulm_node) say. */
void ulm_cut_into_segments(const GArray *nodes, ulm_network *network);
