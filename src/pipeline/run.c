/* The main job. */
#include "base/files.h"
#include "pipeline/phases.h"

#include <glib/gstdio.h>

static void remove_spool(const char *folder) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
}

static void tell_outcome(const ulm_listener *listener, const ulm_result_header *header,
                         const char *folder) {
    g_autoptr(GString) times = g_string_new("");
    for (size_t stage = 0; stage < ULM_STAGES; stage++)
        g_string_append_printf(times, "%s%s %.2f", stage ? ", " : "", ulm_stage_names[stage],
                               header->timer.seconds[stage]);
    ulm_say(listener, "found %zu localizations and %zu tracks", header->points, header->tracks);
    ulm_say(listener, "seconds: %s", times->str);
    ulm_say(listener, "wrote %s/result.h5 and %s/report.html", folder, folder);
}

static ulm_status track_and_write(ulm_running *run, const char *source, const char *folder,
                                  ulm_error *err) {
    const ulm_study *study = run->study;
    g_autofree char *settings = ulm_params_text(&ulm_config_table, &study->config, NULL);
    g_autofree char *inputs = g_strjoinv("\n", study->identities);
    g_autofree int64_t *per_ensemble = g_new0(int64_t, 2 * study->n_ensembles);
    g_autofree double *pauses_s = g_new0(double, study->n_ensembles);
    ulm_result_header header = {.map_grid =
                                    ulm_map_grid(&study->imaging.grid, study->config.map_step_m),
                                .frames = study->frames,
                                .ensembles = study->n_ensembles,
                                .first_frames = per_ensemble,
                                .clutter_ranks = per_ensemble + study->n_ensembles,
                                .pauses_s = pauses_s,
                                .frame_rate_hz = study->config.input.frame_rate_hz,
                                .wavelength_m = study->imaging.wavelength_m,
                                .source = source,
                                .settings = settings,
                                .inputs = inputs,
                                .kernels = run->on_gpu ? "cuda" : ulm_best_kernels()->name,
                                .ranks = ulm_ranks(run->world)};
    g_auto(ulm_map) map = ulm_map_new(&header.map_grid);
    g_autofree char *spool_stem = g_build_filename(run->checkpoints->folder, "tracks", NULL);
    ulm_spool spool = {ulm_draft_path(spool_stem), ULM_ARRAY(ulm_spooled)};
    ulm_broadcast_text(run->world, &spool.folder);
    ulm_status status = ulm_make_shared_folder(run->world, spool.folder, err);
    if (status == ULM_OK)
        status = ulm_track_points(run, &spool, &map, &header, err);
    if (status == ULM_OK)
        status = ulm_write_outputs(run, &spool, &map, &header, folder, err);
    if (status == ULM_OK)
        tell_outcome(run->listener, &header, folder);
    if (ulm_rank(run->world) == 0)
        remove_spool(spool.folder);
    g_free(spool.folder);
    g_array_unref(spool.files);
    return status;
}

static ulm_status prepare(MPI_Comm comm, const ulm_settings *configuration,
                          const ulm_listener *listener, ulm_study *study, ulm_plan *plan,
                          ulm_error *err) {
    ULM_TRY(ulm_settings_expect(configuration, ULM_CONFIGURATION, err));
    ULM_TRY(ulm_study_open(comm, &configuration->config, study, err));
    ULM_TRY(ulm_make_plan(comm, study, plan, err));
    ulm_tell_study(listener, study);
    ulm_tell_plan(listener, plan, ulm_ranks(comm));
    return ULM_OK;
}

ulm_status ulm_dry_run(MPI_Comm comm, const ulm_settings *configuration,
                       const ulm_listener *listener, ulm_error *err) {
    g_auto(ulm_study) study = {0};
    ulm_plan plan;
    return prepare(comm, configuration, ulm_listener_of(comm, listener), &study, &plan, err);
}

ulm_status ulm_run(MPI_Comm comm, const ulm_settings *configuration, const char *folder,
                   const ulm_listener *listener, ulm_error *err) {
    g_auto(ulm_study) study = {0};
    ulm_plan plan;
    ulm_running run = {comm, ulm_listener_of(comm, listener), &study, &plan,
                       .timer = ulm_timer_start()};
    ULM_TRY(prepare(comm, configuration, run.listener, &study, &plan, err));
    g_auto(ulm_checkpoints) checkpoints = ulm_checkpoints_in(folder, &study);
    run.checkpoints = &checkpoints;
    ULM_TRY(ulm_make_shared_folder(comm, checkpoints.folder, err));
    ulm_lap(&run.timer, ULM_STAGE_READ);
    ULM_TRY(ulm_detect_points(&run, err));
    return track_and_write(&run, configuration->source, folder, err);
}
