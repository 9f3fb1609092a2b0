/* The main job. */
#include "base/files.h"
#include "pipeline/estimate.h"
#include "pipeline/phases.h"
#include "report/corrections.h"

static void tell_outcome(const ulm_listener *listener, const ulm_result_header *header,
                         const char *folder) {
    g_autoptr(GString) times = g_string_new("");
    double peak_bytes = 0;
    for (ulm_stage stage = 0; stage < ULM_STAGES; stage++)
        g_string_append_printf(times, "%s%s %.2f", stage ? ", " : "", ulm_stage_names[stage],
                               ulm_mean_seconds(header, stage));
    for (guint rank = 0; rank < header->records->len; rank++)
        peak_bytes =
            fmax(peak_bytes, g_array_index(header->records, ulm_rank_record, rank).peak_bytes);
    g_autofree char *screen = ulm_screen_words(header), *motion = ulm_motion_words(header);
    if (header->screen->count > 0)
        ulm_say(listener, "aberration: %s", screen);
    ulm_say(listener, "motion: %s", motion);
    ulm_say(listener, "found %zu localizations and %zu tracks", header->points, header->tracks);
    ulm_say(listener, "seconds: %s", times->str);
    ulm_say(listener, "memory: at most %.3g GB a rank", peak_bytes / 1e9);
    ulm_say(listener, "wrote %s/result.h5 and %s/report.html", folder, folder);
}

static ulm_status track_and_write(ulm_running *run, const char *source, const char *folder,
                                  ulm_error *err) {
    const ulm_study *study = run->study;
    g_autofree ulm_saved_counts *counts = g_new0(ulm_saved_counts, study->n_ensembles);
    ULM_TRY(ulm_track_points(run, counts, err));

    g_autofree char *settings = ulm_params_text(&ulm_config_table, &study->config, NULL);
    g_autofree char *inputs = g_strjoinv("\n", study->identities);
    g_autofree ulm_ensemble_record *ensembles = g_new(ulm_ensemble_record, study->n_ensembles);
    g_autoptr(GArray) records = ULM_ARRAY(ulm_rank_record), motion = ULM_ARRAY(ulm_frame_motion);
    g_autoptr(GArray) singular_values = ULM_ARRAY(float);
    for (size_t e = 0; e < study->n_ensembles; e++)
        ensembles[e] = (ulm_ensemble_record){
            (int64_t)study->ensembles[e].first_frame, (int64_t)counts[e].clutter_rank,
            study->ensembles[e].pause_s, study->ensembles[e].chosen};
    ulm_result_header header = {.map_grid =
                                    ulm_map_grid(&study->imaging.grid, study->config.map_step_m),
                                .frames = study->frames,
                                .ensembles = study->n_ensembles,
                                .per_ensemble = ensembles,
                                .frame_rate_hz = study->config.input.frame_rate_hz,
                                .wavelength_m = study->imaging.wavelength_m,
                                .source = source,
                                .settings = settings,
                                .inputs = inputs,
                                .kernels = run->on_gpu ? "cuda" : ulm_best_kernels()->name,
                                .ranks = ulm_ranks(run->world),
                                .teams = run->plan->teams,
                                .blocks = run->plan->blocks.count,
                                .detected = run->detected,
                                .records = records,
                                .motion = motion,
                                .singular_values = singular_values,
                                .psf_width_m = run->psf_width_m,
                                .screen = run->screen,
                                .acquisition = &study->first.acquisition};
    g_auto(ulm_map) map =
        ulm_map_new(&header.map_grid, study->scratch_folder, ULM_MAP_VOXELS_IN_MEMORY);
    ULM_TRY(ulm_draw_tracks(run, &map, err));
    ULM_TRY(ulm_write_outputs(run, counts, &map, &header, folder, err));
    tell_outcome(run->listener, &header, folder);
    return ULM_OK;
}

/* `folder` may be NULL. */
static ulm_status prepare(MPI_Comm comm, const ulm_settings *configuration, const char *folder,
                          const ulm_listener *listener, ulm_study *study, ulm_plan *plan,
                          ulm_error *err) {
    ULM_TRY(ulm_settings_expect(configuration, ULM_CONFIGURATION, err));
    ULM_TRY(ulm_study_open(comm, &configuration->config, study, err));
    if (folder && !study->config.scratch) {
        g_free(study->scratch_folder);
        study->scratch_folder = ulm_work_folder(folder);
    }
    ULM_TRY(ulm_make_plan(comm, study, plan, err));
    ulm_tell_study(listener, study);
    ulm_tell_plan(listener, study, plan);
    return ULM_OK;
}

ulm_status ulm_dry_run(MPI_Comm comm, const ulm_settings *configuration,
                       const ulm_listener *listener, ulm_error *err) {
    g_auto(ulm_study) study = {0};
    ulm_plan plan;
    listener = ulm_listener_of(comm, listener);
    ULM_TRY(prepare(comm, configuration, NULL, listener, &study, &plan, err));
    return ulm_agree(comm,
                     ulm_rank(comm) == 0
                         ? ulm_tell_estimate(listener, &study, &plan, configuration->source, err)
                         : ULM_OK,
                     err);
}

ulm_status ulm_run(MPI_Comm comm, const ulm_settings *configuration, const char *folder,
                   const ulm_listener *listener, ulm_error *err) {
    g_auto(ulm_study) study = {0};
    ulm_plan plan;
    ulm_running run = {comm, ulm_listener_of(comm, listener), &study, &plan,
                       .timer = ulm_timer_start()};
    ULM_TRY(prepare(comm, configuration, folder, run.listener, &study, &plan, err));
    g_auto(ulm_checkpoints) checkpoints = ulm_checkpoints_in(folder, &study);
    run.checkpoints = &checkpoints;
    ULM_TRY(ulm_make_shared_folder(comm, checkpoints.folder, err));
    ULM_TRY(ulm_agree(comm, ulm_make_folder(study.scratch_folder, err), err));
    if (ulm_rank(comm) == 0) {
        ulm_remove_old_drafts(folder);
        ulm_remove_old_drafts(checkpoints.folder);
    }
    ulm_lap(&run.timer, ULM_STAGE_READ);
    const ulm_status detected = ulm_detect_points(&run, err);
    g_autofree ulm_screen *screen G_GNUC_UNUSED = run.screen;
    ULM_TRY(detected);
    if (!ulm_is_array_task(&study.config))
        return track_and_write(&run, configuration->source, folder, err);
    ulm_say(run.listener, "saved this task's points; once all have, run without parallel.task");
    return ULM_OK;
}
