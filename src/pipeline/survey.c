#include "pipeline/survey.h"

enum { MOST_LOADS = 6 };

ulm_survey ulm_survey_new(const ulm_study *study) {
    return (ulm_survey){ulm_calibration_new(&study->imaging),
                        ulm_screen_new(ulm_study_channels(study)), g_new0(ulm_vessel_trace, 1)};
}

void ulm_survey_clear(ulm_survey *survey) {
    ulm_calibration_clear(&survey->calibration);
    g_clear_pointer(&survey->screen, g_free);
    g_clear_pointer(&survey->vessels, g_free);
}

static ulm_status improve_screen(ulm_workbench *bench, const GArray *points, ulm_survey *survey,
                                 bool *changed, ulm_error *err) {
    const ulm_study *study = bench->source.study;
    const ulm_channels channels = {bench->team,    &study->beamforming, ulm_source_read_channels,
                                   &bench->source, bench->field.frames, &bench->tissue};
    ULM_TRY(ulm_agree(bench->team,
                      ulm_source_turn_to(&bench->source, &study->ensembles[bench->in_hand], err),
                      err));
    return ulm_improve_screen(&channels, points, study->config.aberration, survey->screen, changed,
                              err);
}

/* A better screen shows more bubbles, and those give a better screen. */
ulm_status ulm_survey_ensemble(ulm_workbench *bench, size_t ensemble, ulm_survey *survey,
                               ulm_error *err) {
    const ulm_study *study = bench->source.study;
    const bool screened =
        study->first.has_channels && study->config.aberration != ULM_ABERRATION_NONE;
    ulm_survey_clear(survey);
    *survey = ulm_survey_new(study);
    for (bool changed = true; changed;) {
        changed = false;
        ULM_TRY(ulm_load_and_filter(bench, ensemble, survey->screen, err));
        const bool was_on_gpu = bench->field.held->on_gpu;
        ulm_field_move(&bench->field, false, true);
        ulm_calibration_clear(&survey->calibration);
        survey->calibration =
            ulm_calibrate(&bench->field, &study->imaging, &study->config.localize);
        g_autoptr(GArray) points =
            screened || study->config.motion.method == ULM_MOTION_VESSELS
                ? ulm_sample_points(&bench->field, &survey->calibration, &study->config.localize)
                : ULM_ARRAY(ulm_point);
        ulm_correct_depths(&bench->depth_errors, points);
        g_array_sort(points, ulm_point_order);
        ulm_trace_vessels(points, study->imaging.wavelength_m, survey->vessels);
        if (++survey->loads < MOST_LOADS && screened)
            ULM_TRY(improve_screen(bench, points, survey, &changed, err));
        ulm_field_move(&bench->field, was_on_gpu, false);
        ulm_lap(bench->source.timer, ULM_STAGE_CALIBRATE);
    }
    return ULM_OK;
}

void ulm_survey_broadcast(MPI_Comm comm, int root, ulm_survey *survey) {
    ulm_calibration *c = &survey->calibration;
    ulm_broadcast(comm, root, &c->optics, sizeof c->optics);
    ulm_broadcast(comm, root, c->psf.tables, ulm_psf_length(&c->psf) * sizeof(float complex));
    ulm_broadcast(comm, root, ulm_screen_data(survey->screen),
                  ulm_screen_numbers(survey->screen) * sizeof(double));
    ulm_broadcast(comm, root, survey->vessels, sizeof *survey->vessels);
    ulm_psf_refresh(&c->psf);
}
