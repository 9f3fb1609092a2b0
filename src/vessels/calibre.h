/* Each segment's diameter, speeds and flow. */
#pragma once
#include "vessels/network.h"

/** The speed in a segment and frame over its mean through the cardiac cycle. */
typedef struct {
    double (*factor)(const void *context, size_t segment, int64_t frame);
    const void *context;
} ulm_pulsation;

/** `pulsation` is NULL for steady flow. Collective. */
ulm_status ulm_measure_calibres(const ulm_track_source *source, const ulm_pulsation *pulsation,
                                ulm_network *network, ulm_error *err);
