/* From channel data to volumes, a batch of whole frames at a time. No MPI and no files here. */
#pragma once
#include "base/error.h"
#include "base/sheet.h"
#include "beamform/compounding.h"

typedef enum {
    ULM_BEAMFORM_AUTO,
    ULM_BEAMFORM_DAS,
    ULM_BEAMFORM_FK,
    ULM_BEAMFORM_TWO_STAGE
} ulm_beamform_choice;
extern const char *const ulm_beamform_choices[];

typedef enum { ULM_BOXCAR, ULM_TUKEY, ULM_HANN } ulm_window;
extern const char *const ulm_window_choices[];

typedef struct {
    ulm_beamform_choice method;
    double f_number; /* NaN for automatic */
    ulm_window window;
    bool matched_filter;
    ulm_compounding_options compounding;
} ulm_beamform_options;

typedef struct {
    const ulm_acquisition *acquisition; /* borrowed, for as long as the job is used */
    ulm_grid grid;
    ulm_beamform_options options;
    const ulm_delay_sheet
        *sheet;         /* borrowed likewise, or NULL; only for delay-and-sum on the CPU */
    size_t most_frames; /* in a batch, if fewer than that method takes; else 0 */
} ulm_beamform_job;

/** Makes the automatic choices, and refuses a job that cannot be done. */
ulm_status ulm_beamform_settle(ulm_beamform_job *job, ulm_error *err);

/** The depths that the samples cover, straight below the probe. */
void ulm_recorded_depths(const ulm_acquisition *acquisition, double span_m[2]);

/** What a settled job needs. */
typedef struct {
    size_t batch_frames, components;
    double bytes;
} ulm_beamform_needs;
ulm_beamform_needs ulm_beamform_needs_of(const ulm_beamform_job *job);

/** Supplies samples, which stay valid until the next call. The frames are counted from the first of
 * the batch. */
typedef ulm_status ulm_channel_source(void *context, ulm_channel_request request,
                                      ulm_channel_view *view, ulm_error *err);

typedef struct ulm_beamformer ulm_beamformer;
ulm_beamformer *ulm_beamformer_new(const ulm_beamform_job *job);
void ulm_beamformer_free(ulm_beamformer *beamformer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ulm_beamformer, ulm_beamformer_free)

/** Fills the targets, boxes of the grid that all hold the same frames: at most a batch.
 *  `first_frame` is for the message about a sample that is not a number. */
ulm_status ulm_beamformer_run(ulm_beamformer *beamformer, ulm_channel_source *source, void *context,
                              size_t first_frame, const ulm_volumes *targets, size_t n_targets,
                              ulm_error *err);
