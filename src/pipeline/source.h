/* Gives a study's volumes, by beamforming or by reading them, with one file open at a time. */
#pragma once
#include "base/progress.h"
#include "pipeline/study.h"

typedef struct {
    const ulm_study *study;
    ulm_timer *timer;
    ulm_recording opened; /* if the study has several files */
    size_t first_in_file; /* of the batch in hand */
    ulm_beamformer *beamformer;

} ulm_source;

ulm_beamform_needs ulm_source_needs(const ulm_study *study);

/** Allocates nothing until it is first asked. */
static inline ulm_source ulm_source_new(const ulm_study *study, ulm_timer *timer) {
    return (ulm_source){.study = study, .timer = timer};
}

void ulm_source_clear(ulm_source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_source, ulm_source_clear)

/** Fills the targets with frames of an ensemble, from its frame `first` on. */
ulm_status ulm_source_fill(ulm_source *source, const ulm_ensemble *ensemble, size_t first,
                           const ulm_volumes *targets, size_t n_targets, ulm_error *err);
