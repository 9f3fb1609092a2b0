/* What a run saves in its work folder: the calibration, and each ensemble's points. Each file holds
 * a digest of the inputs and settings that made it, and counts only while that still matches. */
#pragma once
#include "pipeline/ensemble.h"

typedef struct {
    const ulm_study *study;
    char *folder;
    char **history; /* per ensemble: a digest of the settings and of all input up to its end */
} ulm_checkpoints;

ulm_checkpoints ulm_checkpoints_in(const char *output_folder, const ulm_study *study);
void ulm_checkpoints_clear(ulm_checkpoints *checkpoints);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_checkpoints, ulm_checkpoints_clear)

/* The study's calibration comes from its first ensemble with enough bubbles, `calibrated_on`. Those
 * before it use their own. While none is known, it is the number of ensembles. */

ulm_status ulm_save_calibration(const ulm_checkpoints *checkpoints, size_t calibrated_on,
                                const ulm_calibration *calibration, ulm_error *err);

/** Returns `calibrated_on`; the calibration is filled only if that is an ensemble. */
size_t ulm_load_calibration(const ulm_checkpoints *checkpoints, ulm_calibration *calibration);

ulm_status ulm_save_points(const ulm_checkpoints *checkpoints, size_t ensemble,
                           size_t calibrated_on, const ulm_findings *findings, ulm_error *err);
bool ulm_has_points(const ulm_checkpoints *checkpoints, size_t ensemble, size_t calibrated_on);

/** Replaces `points`, with frames counted through the study. */
ulm_status ulm_load_points(const ulm_checkpoints *checkpoints, size_t ensemble,
                           size_t calibrated_on, GArray *points, int64_t *clutter_rank,
                           ulm_error *err);

/** Adds an ensemble's images, times its frames, to the sums; and then its frames to the count. */
ulm_status ulm_add_saved_images(const ulm_checkpoints *checkpoints, size_t ensemble,
                                size_t calibrated_on, float *const sums[ULM_IMAGES], size_t *frames,
                                ulm_error *err);
