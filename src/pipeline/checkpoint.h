/* What a run saves in its work folder: the calibration, and each ensemble's points and tracks. A
 * file is named by a digest of the inputs and settings that made it. So stale work is never found,
 * and runs that differ cannot replace each other's. */
#pragma once
#include "pipeline/survey.h"

typedef struct {
    const ulm_study *study;
    char *folder;
    char **history; /* per ensemble: a digest of the settings and of all input up to its end */
    char **tracks;  /* per chosen ensemble, once ulm_name_tracks() has been called */
    /* The study's calibration comes from its first ensemble with enough bubbles. Those before it
     * use their own. While none is known, this is the number of ensembles. */
    size_t calibrated_on;
} ulm_checkpoints;

ulm_checkpoints ulm_checkpoints_in(const char *output_folder, const ulm_study *study);
void ulm_checkpoints_clear(ulm_checkpoints *checkpoints);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_checkpoints, ulm_checkpoints_clear)

ulm_status ulm_save_calibration(const ulm_checkpoints *checkpoints, const ulm_survey *survey,
                                ulm_error *err);

/** If one is saved, fills it and sets `calibrated_on`. */
void ulm_load_calibration(ulm_checkpoints *checkpoints, ulm_survey *survey);

ulm_status ulm_save_points(const ulm_checkpoints *checkpoints, size_t ensemble,
                           const ulm_findings *findings, ulm_error *err);

/** All doubles, to be summed over the ranks. */
typedef struct {
    double points, clutter_rank, tracks, track_rows;
} ulm_saved_counts;

/** Whether they are saved; if so, sets their counts. */
bool ulm_has_points(const ulm_checkpoints *checkpoints, size_t ensemble, ulm_saved_counts *counts);

/** Replaces `points`, with frames counted through the study. */
ulm_status ulm_load_points(const ulm_checkpoints *checkpoints, size_t ensemble, GArray *points,
                           ulm_error *err);

/** Appends an ulm_frame_motion for each of its frames. */
ulm_status ulm_load_motion(const ulm_checkpoints *checkpoints, size_t ensemble, GArray *frames,
                           ulm_error *err);

/** Appends a float for each of its frames; NaN if none were saved. */
ulm_status ulm_load_singular_values(const ulm_checkpoints *checkpoints, size_t ensemble,
                                    GArray *values, ulm_error *err);

/** Adds an ensemble's images, if it has any, times its frames, to the sums; and then its frames to
 *  the count. */
ulm_status ulm_add_saved_images(const ulm_checkpoints *checkpoints, size_t ensemble,
                                float *const sums[ULM_IMAGES], size_t *frames, ulm_error *err);

/** Works out the tracks' digests, once `calibrated_on` is settled. */
void ulm_name_tracks(ulm_checkpoints *checkpoints);

/** The tracks that start in an ensemble, numbered from 0. */
ulm_status ulm_save_tracks(const ulm_checkpoints *checkpoints, size_t ensemble, const GArray *rows,
                           ulm_error *err);
bool ulm_has_tracks(const ulm_checkpoints *checkpoints, size_t ensemble, ulm_saved_counts *counts);
ulm_status ulm_load_tracks(const ulm_checkpoints *checkpoints, size_t ensemble, GArray *rows,
                           ulm_error *err);
