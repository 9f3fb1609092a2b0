/* The stretches of the tracks that run through each segment. */
#pragma once
#include "vessels/network.h"

typedef struct {
    const ulm_track_row *row;
    uint32_t station;
    double offset[2]; /* from the centre line */
} ulm_placed_row;

typedef struct {
    uint32_t segment;
    size_t track; /* unique */
    const ulm_placed_row *rows;
    size_t count;
} ulm_passage;

typedef void ulm_passage_taker(void *context, const ulm_passage *passage);

/** Gives each passage to one rank. Collective. */
ulm_status ulm_each_passage(const ulm_track_source *source, const ulm_network *network,
                            ulm_passage_taker *take, void *context, ulm_error *err);
