/* Frames in the caller's memory to tracks, with no files. All ranks work as one team. */
#include "pipeline/survey.h"
#include "track/tracker.h"

static ulm_status array_of(const ulm_samples *samples, ulm_array **array, ulm_error *err) {
    if (!samples || !samples->values || samples->n_axes < 2 || samples->n_axes > ULM_MOST_AXES ||
        samples->type < ULM_INT16 || samples->type > ULM_COMPLEX128)
        return ulm_refuse(err, "the samples need values, a type, and 2 to %d axes", ULM_MOST_AXES);
    ulm_array like = ulm_array_of_type(samples->type, samples->n_axes);
    memcpy(like.size, samples->size, (size_t)samples->n_axes * sizeof *like.size);
    *array = ulm_array_in_memory(&like, samples->values);
    return ULM_OK;
}

static ulm_status track_study(ulm_workbench *bench, GArray *tracks, ulm_error *err) {
    const ulm_study *study = bench->source.study;
    g_auto(ulm_survey) survey = {0};
    g_autoptr(ulm_tracker) tracker = ulm_tracker_new(&study->config.track);
    for (size_t e = 0; e < study->n_ensembles; e++) {
        const ulm_ensemble *ensemble = &study->ensembles[e];
        ULM_TRY(ulm_calibration_is_sound(&survey.calibration)
                    ? ulm_load_and_filter(bench, e, survey.screen, err)
                    : ulm_survey_ensemble(bench, e, &survey, err));
        ULM_TRY(ulm_localize_in_hand(bench, &survey, err));
        GArray *points = bench->findings.points;
        ulm_shift_points(points, ensemble->first_frame);
        const ulm_tracker_input input = {
            points, (int64_t)(ensemble->first_frame + ensemble->frames), ensemble->continued, true};
        ulm_tracker_add(tracker, &input, tracks);
    }
    return ULM_OK;
}

ulm_status ulm_track_samples(MPI_Comm comm, const ulm_settings *configuration,
                             const ulm_samples *samples, ulm_track_row **rows, size_t *n_rows,
                             ulm_error *err) {
    g_auto(ulm_study) study = {0};
    g_autoptr(ulm_array) array = NULL;
    g_autoptr(GArray) tracks = ULM_ARRAY(ulm_track_row);
    ulm_timer timer = ulm_timer_start();
    ulm_plan plan;
    *rows = NULL;
    *n_rows = 0;
    ULM_TRY(ulm_settings_expect(configuration, ULM_CONFIGURATION, err));
    ULM_TRY(ulm_agree(comm, array_of(samples, &array, err), err));
    ULM_TRY(ulm_expect_whole_study(&configuration->config, err));
    ulm_config config = configuration->config;
    config.team_size = ulm_ranks(comm);
    ULM_TRY(ulm_study_of_array(comm, &config, g_steal_pointer(&array), &study, err));
    ULM_TRY(ulm_make_plan(comm, &study, &plan, err));
    g_auto(ulm_workbench) bench = ulm_workbench_new(&study, &plan, comm, &timer);
    ULM_TRY(ulm_source_choose_device(&bench.source, comm, NULL, err));
    ULM_TRY(track_study(&bench, tracks, err));
    *rows = g_array_steal(tracks, n_rows);
    return ULM_OK;
}
