/* What each element hears from chosen places, before the beamformer adds it up. */
#pragma once
#include "base/points.h"
#include "beamform/beamformer.h"
#include "clutter/clutter.h"
#include "parallel/world.h"

/** An ensemble's channel data. */
typedef struct {
    MPI_Comm team;
    const ulm_beamform_job *job;
    ulm_channel_source *source; /* counts frames from the ensemble's first */
    void *context;
    size_t frames;
    const ulm_tissue *tissue;
} ulm_channels;

/** One place and one element, summed over the waves. */
typedef struct {
    double complex echo;   /* as the clutter filter leaves it */
    double complex tissue; /* what that removes */
} ulm_heard;

/** Fills (point, element), with the sheet undone. Collective on the team. */
ulm_status ulm_listen(const ulm_channels *channels, const ulm_delay_sheet *sheet,
                      const GArray *points, ulm_heard *heard, ulm_error *err);
