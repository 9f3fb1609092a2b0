/* Calibration: the PSF, the screen and the vessels, from one ensemble. If that has few bubbles,
 * earlier ones help with the screen. */
#pragma once
#include "pipeline/ensemble.h"

/** An empty one of the right size, to be loaded or received. */
ulm_survey ulm_survey_new(const ulm_study *study);
void ulm_survey_clear(ulm_survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_survey, ulm_survey_clear)

/** Replaces `survey`, and leaves the ensemble in hand, through that screen. Collective on the team.
 */
ulm_status ulm_survey_ensemble(ulm_workbench *bench, size_t ensemble, ulm_survey *survey,
                               ulm_error *err);

void ulm_screen_broadcast(MPI_Comm comm, int root, ulm_screen *screen);
void ulm_survey_broadcast(MPI_Comm comm, int root, ulm_survey *survey);
