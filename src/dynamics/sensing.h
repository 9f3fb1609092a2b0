/* Sensing ULM (Denis et al. 2023): what a bubble's own behaviour says of the vessel that it is in.
 */
#pragma once
#include "formats/track_source.h"

typedef struct {
    double capillary_speed_m_s;
    double glomerulus_m, dwell_s, winding;
} ulm_sensing_options;

typedef enum { ULM_VESSEL, ULM_CAPILLARY, ULM_GLOMERULUS, ULM_TRACK_CLASSES } ulm_track_class;
extern const char *const ulm_track_class_names[ULM_TRACK_CLASSES];

/** `dwell_s` is the longest that it stays within a glomerulus's width; the last three describe that
 * stay. */
typedef struct {
    int64_t track;
    ulm_track_class class;
    float duration_s, length_m, speed_m_s;
    float dwell_s, winding, position_m[3];
} ulm_sensed_track;

typedef struct {
    double position_m[3], tracks, dwell_s;
} ulm_glomerulus;

/** Fills both lists on rank 0, the tracks in the file's order. Collective. */
ulm_status ulm_sense_tracks(const ulm_track_source *source, const ulm_sensing_options *options,
                            GArray *tracks, GArray *glomeruli, ulm_error *err);
