/* Channel data to a volumes file. Ranks take batches of frames and write them side by side. */
#include "base/memory.h"
#include "formats/volumes.h"
#include "gpu/gpu.h"
#include "pipeline/plan.h"
#include "pipeline/source.h"

#include <sys/stat.h>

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

static ulm_status check(const ulm_study *study, const char *path, ulm_error *err) {

    const ulm_beamform_needs needs = ulm_source_needs(study);
    const double bytes =
        needs.bytes + (double)(needs.batch_frames * sizeof(float complex)) *
                          (double)ulm_box_voxels(ulm_grid_box(&study->imaging.grid));
    if (!study->first.has_channels)
        return ulm_refuse(err, "%s: holds volumes, which are beamformed already", study->paths[0]);
    if (needs.components > 1)
        return ulm_refuse(err, "%s needs the clutter filter, so only 'run' applies it",
                          study->config.beamform.compounding.kind == ULM_COHERENT
                              ? "beamform.max_axial_speed_mm_s"
                              : "this beamform.compounding");
    if (bytes > study->memory_bytes)
        return ulm_refuse_grid(study, bytes, err);
    struct stat output, input;
    for (char **name = study->paths; *name && stat(path, &output) == 0; name++)
        if (stat(*name, &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return ulm_refuse(err, "%s: is an input; choose another name for the volumes", path);
    return ULM_OK;
}

ulm_status ulm_beamform(MPI_Comm comm, const ulm_settings *configuration, const char *path,
                        const ulm_listener *listener, ulm_error *err) {
    g_auto(ulm_study) study = {0};
    listener = ulm_listener_of(comm, listener);
    ULM_TRY(ulm_settings_expect(configuration, ULM_CONFIGURATION, err));
    ULM_TRY(ulm_expect_whole_study(&configuration->config, err));
    ulm_config config = configuration->config;
    if (isnan(config.beamform.compounding.axial_speed_m_s))
        config.beamform.compounding.axial_speed_m_s = 0;
    ULM_TRY(ulm_study_open(comm, &config, &study, err));
    ULM_TRY(ulm_agree(comm, check(&study, path, err), err));
    g_autofree char *folder = g_path_get_dirname(path);
    ULM_TRY(ulm_make_shared_folder(comm, folder, err));
    ulm_tell_study(listener, &study);

    if (study.first.acquisition.n_waves > 1 && study.first.acquisition.firing_rate_hz > 0)
        ulm_say(
            listener,
            "motion between firings stays in these volumes; 'run' on the channel data undoes it");

    g_autoptr(GArray) pauses = ULM_ARRAY(double);
    for (size_t e = 1; e < study.n_ensembles; e++)
        if (!study.ensembles[e - 1].continued)
            g_array_append_vals(
                pauses,
                (double[]){(double)study.ensembles[e].first_frame, study.ensembles[e].pause_s}, 2);
    const char *const keys[] = {"input.", "probe.", "grid.", "beamform.", NULL};
    g_autofree char *settings = ulm_params_text(&ulm_config_table, &study.config, keys);
    const ulm_volumes_header header = {study.imaging.grid,
                                       study.frames,
                                       study.config.input.frame_rate_hz,
                                       study.imaging.wavelength_m,
                                       settings,
                                       ULM_ITEMS(pauses, double),
                                       pauses->len / 2};
    ulm_frames_file file;
    ulm_status status = ulm_volumes_create(comm, path, &header, &file, err);
    if (status == ULM_OK)
        status = write_study(&study, &file, listener, err);
    ULM_TRY(ulm_frames_file_close(&file, status, err));
    ulm_say(listener, "wrote %s", path);
    return ULM_OK;
}
