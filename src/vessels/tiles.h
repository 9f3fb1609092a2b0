/* Shares the tracing out in tiles that depend only on the map, so any ranks give the same nodes. */
#pragma once
#include "formats/track_source.h"
#include "vessels/trace.h"

/** Gives every rank all the nodes, with their neighbours numbered among them all. Reads the tracks
 *  as many times as it takes to stay within `memory_bytes`. Collective. */
ulm_status ulm_trace_tiles(const ulm_track_source *source, double memory_bytes, GArray *nodes,
                           ulm_error *err);
