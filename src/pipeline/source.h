/* Gives a study's volumes, by beamforming or by reading them, with one file open at a time. */
#pragma once
#include "base/progress.h"
#include "beamform/equalizer.h"
#include "beamform/gpu_beamformer.h"
#include "pipeline/study.h"

typedef struct {
    const ulm_study *study;
    ulm_timer *timer;
    ulm_stage stage;          /* that is reading the channels */
    ulm_recording opened;     /* if the study has several files */
    size_t first_in_file;     /* of the batch in hand */
    ulm_equalizer *equalizer; /* NULL if the screen changes nothing */
    ulm_delay_sheet *sheet;   /* NULL if the screen has none */
    ulm_beamformer *beamformer;
    ulm_gpu_beamformer *gpu_beamformer;
    bool has_gpu;
    double gpu_bytes; /* this rank's share of what its beamformer leaves */
} ulm_source;

ulm_beamform_needs ulm_source_needs(const ulm_study *study);

/** Allocates nothing until it is first asked. */
static inline ulm_source ulm_source_new(const ulm_study *study, ulm_timer *timer) {
    return (ulm_source){.study = study, .timer = timer};
}

/** Takes up a GPU on every rank or on none, as the configuration's `device` says. Collective. */
ulm_status ulm_source_choose_device(ulm_source *source, MPI_Comm world,
                                    const ulm_listener *listener, ulm_error *err);

void ulm_source_clear(ulm_source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_source, ulm_source_clear)

/** Whether targets may be on the GPU. */
static inline bool ulm_source_fills_gpu(const ulm_source *source) {
    return source->has_gpu && source->study->first.has_channels && !source->sheet;
}

/** Fills the targets with frames of an ensemble, from its frame `first` on. */
ulm_status ulm_source_fill(ulm_source *source, const ulm_ensemble *ensemble, size_t first,
                           const ulm_volumes *targets, size_t n_targets, ulm_error *err);

/** Makes ulm_source_read_channels() count frames from the start of this ensemble. */
ulm_status ulm_source_turn_to(ulm_source *source, const ulm_ensemble *ensemble, ulm_error *err);
ulm_channel_source ulm_source_read_channels;

/** From now on, the samples come with this screen undone. */
void ulm_source_set_screen(ulm_source *source, const ulm_screen *screen);
