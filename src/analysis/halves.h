/* Two independent halves of the tracks, for the shell correlation. */
#pragma once
#include "formats/track_source.h"

typedef struct {
    const ulm_track_source *source;
    GArray *by_track; /* NULL if ensembles alternate */
} ulm_halves;

/** Collective. Clear the halves on failure too. */
ulm_status ulm_split_in_halves(const ulm_track_source *source, ulm_halves *halves, ulm_error *err);
void ulm_halves_clear(ulm_halves *halves);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_halves, ulm_halves_clear)

/** 0 or 1. */
unsigned ulm_half_of(const ulm_halves *halves, const ulm_track *track);
