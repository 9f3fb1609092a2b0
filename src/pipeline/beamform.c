/* Channel data to a volumes file. Ranks take batches of frames and write them side by side. */
#include "base/memory.h"
#include "gpu/gpu.h"
#include "pipeline/plan.h"
#include "pipeline/source.h"
#include "pipeline/volumes.h"

static ulm_status write_ensemble(ulm_source *source, const ulm_ensemble *ensemble,
                                 const ulm_frames_file *file, ulm_volumes *batch,
                                 const ulm_progress *progress, ulm_error *err) {
    const ulm_study *study = source->study;
    const ulm_schedule schedule = ulm_schedule_frames(
        ensemble->frames, ulm_source_needs(study).batch_frames, ulm_ranks(file->comm));
    for (size_t round = 0; round < schedule.rounds; round++) {
        const ulm_frames mine = ulm_batch_of(&schedule, round, ulm_rank(file->comm));
        const size_t first = ensemble->first_frame + mine.first;
        batch->frames = mine.count;
        ulm_status status =
            mine.count ? ulm_source_fill(source, ensemble, mine.first, batch, 1, err) : ULM_OK;
        if (status == ULM_OK)
            status = ulm_gpu_status(err);
        if (status == ULM_OK && mine.count)
            status = ulm_volumes_write(file, first, batch, err);
        ULM_TRY(ulm_agree(file->comm, status, err));
        ulm_progress_report(progress, (double)first / (double)study->frames);
    }
    return ULM_OK;
}

static ulm_status write_study(const ulm_study *study, const ulm_frames_file *file,
                              const ulm_listener *listener, ulm_error *err) {
    const ulm_progress progress = ulm_progress_begin(listener, "beamforming");
    ulm_timer timer = ulm_timer_start();
    g_auto(ulm_source) source = ulm_source_new(study, &timer);
    ULM_TRY(ulm_source_choose_device(&source, file->comm, listener, err));
    ulm_volumes batch = {.box = ulm_grid_box(&study->imaging.grid), .components = 1};
    g_autofree float complex *iq = ulm_buffer(
        ulm_source_needs(study).batch_frames * ulm_frame_stride(&batch), sizeof(float complex));
    batch.iq = iq;
    for (size_t e = 0; e < study->n_ensembles; e++)
        ULM_TRY(write_ensemble(&source, &study->ensembles[e], file, &batch, &progress, err));
    ulm_progress_report(&progress, 1);
    return ULM_OK;
}

static ulm_status check(const ulm_study *study, ulm_error *err) {
    const ulm_beamform_needs needs = ulm_source_needs(study);
    const double bytes =
        needs.bytes + (double)(needs.batch_frames * sizeof(float complex)) *
                          (double)ulm_box_voxels(ulm_grid_box(&study->imaging.grid));
    if (bytes > study->memory_bytes)
        return ulm_refuse_grid(study, bytes, err);
    return ULM_OK;
}

ulm_status ulm_beamform(MPI_Comm comm, const ulm_settings *configuration, const char *path,
                        const ulm_listener *listener, ulm_error *err) {
    g_auto(ulm_study) study = {0};
    listener = ulm_listener_of(comm, listener);
    ULM_TRY(ulm_settings_expect(configuration, ULM_CONFIGURATION, err));
    ULM_TRY(ulm_study_for_volumes(comm, configuration->config, path, &study, err));
    ULM_TRY(ulm_agree(comm, check(&study, err), err));
    ulm_tell_study(listener, &study);

    if (study.first.acquisition.n_waves > 1 && study.first.acquisition.firing_rate_hz > 0)
        ulm_say(
            listener,
            "motion between firings stays in these volumes; 'run' on the channel data undoes it");

    ulm_frames_file file;
    ulm_status status = ulm_create_study_volumes(comm, &study, NULL, false, path, &file, err);
    if (status == ULM_OK)
        status = write_study(&study, &file, listener, err);
    ULM_TRY(ulm_frames_file_close(&file, status, err));
    ulm_say(listener, "wrote %s", path);
    return ULM_OK;
}
