/* Channel data to volumes, by an inverse solver. Ranks take batches of frames, and share out the
 * decomposition. */
#include "base/files.h"
#include "network/weights.h"
#include "pipeline/basis_cache.h"
#include "pipeline/plan.h"
#include "pipeline/source.h"
#include "pipeline/volumes.h"
#include "restore/denoiser.h"
#include "restore/restorer.h"

static const double f_number = 0.3;

typedef struct {
    const ulm_study *study;
    ulm_restorer *restorer;
    ulm_source *source;
    const ulm_listener *listener;
} restoring;

static ulm_status restore_batch(const restoring *r, const ulm_ensemble *ensemble, ulm_frames batch,
                                const ulm_frames_file *file, ulm_error *err) {
    ulm_volumes volumes = {.box = ulm_grid_box(&r->study->imaging.grid), batch.count, 1};
    const size_t voxels = ulm_box_voxels(volumes.box), first = ensemble->first_frame + batch.first;
    g_autofree float complex *iq G_GNUC_UNUSED = volumes.iq =
        ULM_BUFFER(float complex, batch.count *voxels);
    g_autofree float *uncertainty = ULM_BUFFER(float, voxels);
    ULM_TRY(ulm_source_turn_to(r->source, ensemble, err));
    r->source->first_in_file += batch.first;
    ULM_TRY(ulm_error_at(ulm_restorer_run(r->restorer, ulm_source_read_channels, r->source, first,
                                          &volumes, uncertainty, err),
                         r->study->paths[ensemble->file], err));
    if (ulm_restore_samples(r->restorer->options))
        ULM_TRY(ulm_frames_file_write(file, "uncertainty", first, 1, uncertainty, err));
    return ulm_volumes_write(file, first, &volumes, err);
}

static ulm_status restore_frames(const restoring *r, const ulm_frames_file *file, ulm_error *err) {
    const ulm_progress progress = ulm_progress_begin(r->listener, "restoring");
    const size_t batch_frames = ulm_restore_samples(r->restorer->options) ? 1 : ULM_LANE_FRAMES;
    for (const ulm_ensemble *e = r->study->ensembles;
         e < r->study->ensembles + r->study->n_ensembles; e++) {
        const size_t ranks = (size_t)ulm_ranks(file->comm);
        for (size_t done = 0; done < e->frames; done += ranks * batch_frames) {
            const size_t first = done + (size_t)ulm_rank(file->comm) * batch_frames;
            const ulm_status status =
                first < e->frames
                    ? restore_batch(r, e, (ulm_frames){first, MIN(batch_frames, e->frames - first)},
                                    file, err)
                    : ULM_OK;
            ULM_TRY(ulm_agree(file->comm, status, err));
            ulm_progress_report(
                &progress, (double)(e->first_frame + MIN(done + ranks * batch_frames, e->frames)) /
                               (double)r->study->frames);
        }
    }
    return ULM_OK;
}

static ulm_status calibrate(const restoring *r, ulm_error *err) {
    const double bytes = ulm_restorer_bytes(r->restorer) + ulm_recording_bytes(&r->study->first);
    if (bytes > r->study->memory_bytes)
        return ulm_refuse(err,
                          "restore.method: %s needs %.3g GB of memory a rank on this grid, and the "
                          "limit is %.3g: choose a smaller grid, or a larger grid.step_mm",
                          ulm_restore_methods[r->restorer->options->method], bytes / 1e9,
                          r->study->memory_bytes / 1e9);
    ULM_TRY(ulm_source_turn_to(r->source, r->study->ensembles, err));
    return ulm_error_at(
        ulm_restorer_calibrate(r->restorer, ulm_source_read_channels, r->source, err),
        r->study->paths[0], err);
}

/* A plane can afford voxels of a quarter wavelength, which the sharper image needs. */
static ulm_status open_study(MPI_Comm comm, ulm_config config, const char *path, ulm_study *study,
                             ulm_error *err) {
    config.beamform.method = ULM_BEAMFORM_DAS;
    config.beamform.f_number =
        isnan(config.beamform.f_number) ? f_number : config.beamform.f_number;
    ULM_TRY(ulm_study_for_volumes(comm, config, path, study, err));
    if (!isnan(config.grid.step_m[0]) || !ulm_is_planar(&study->imaging.grid))
        return ULM_OK;
    ULM_EACH_AXIS (k)
        config.grid.step_m[k] = study->imaging.wavelength_m / 4;
    ulm_study_clear(study);
    return ulm_study_for_volumes(comm, config, path, study, err);
}

ulm_status ulm_restore(MPI_Comm comm, const ulm_settings *configuration, const char *path,
                       const ulm_listener *listener, ulm_error *err) {
    listener = ulm_listener_of(comm, listener);
    ULM_TRY(ulm_settings_expect(configuration, ULM_CONFIGURATION, err));
    const ulm_restore_options *options = &configuration->config.restore;
    g_auto(ulm_study) study = {0};
    g_auto(ulm_weights) weights = {0};
    ULM_TRY(open_study(comm, configuration->config, path, &study, err));
    ULM_TRY(ulm_agree(comm,
                      ulm_weights_load(options->weights_path ? *options->weights_path : NULL,
                                       &ulm_restorer_model, &weights, err),
                      err));
    ulm_timer timer = ulm_timer_start();
    g_auto(ulm_source) source = ulm_source_new(&study, &timer);
    g_auto(ulm_restorer) restorer = {0};
    ulm_restorer_init(&restorer, &study.beamforming, options, weights.parameters);
    const restoring r = {&study, &restorer, &source, listener};
    ULM_TRY(ulm_agree(comm, calibrate(&r, err), err));
    ulm_tell_study(listener, &study);
    ulm_say(listener, "solver: %s; the noise is %.0f dB against a typical echo",
            ulm_restore_methods[options->method], restorer.measured_noise_db);
    if (ulm_restore_samples(options)) {
        g_autofree char *cache = options->cache_path ? g_strdup(*options->cache_path)
                                                     : g_strconcat(path, ".basis.h5", NULL);
        ULM_TRY(ulm_cached_basis(comm, &restorer.model, cache, listener, &restorer.basis, err));
    }
    ulm_frames_file file;
    ulm_status status = ulm_create_study_volumes(comm, &study, "restore.",
                                                 ulm_restore_samples(options), path, &file, err);
    if (status == ULM_OK)
        status = restore_frames(&r, &file, err);
    ULM_TRY(ulm_frames_file_close(&file, status, err));
    ulm_say(listener, "wrote %s", path);
    return ULM_OK;
}
