#include "pipeline/survey.h"

enum { MOST_ROUNDS = 8, MOST_POOLED = 4 };

/* Fewer points than this may be the noise's, and are no reason to look further. */
enum { SIGN_OF_BUBBLES = 8 };

ulm_survey ulm_survey_new(const ulm_study *study) {
    return (ulm_survey){ulm_calibration_new(&study->imaging),
                        ulm_screen_new(ulm_study_channels(study)), g_new0(ulm_vessel_trace, 1)};
}

void ulm_survey_clear(ulm_survey *survey) {
    ulm_calibration_clear(&survey->calibration);
    g_clear_pointer(&survey->screen, g_free);
    g_clear_pointer(&survey->vessels, g_free);
}

/* Leaves the volumes on the host. */
static ulm_status load(ulm_workbench *bench, size_t ensemble, const ulm_survey *survey,
                       bool *was_on_gpu, ulm_error *err) {
    ULM_TRY(ulm_load_and_filter(bench, ensemble, survey->screen, err));
    *was_on_gpu = bench->field.held->on_gpu;
    ulm_field_move(&bench->field, false, true);
    return ULM_OK;
}

static GArray *sample_points(const ulm_workbench *bench, const ulm_survey *survey, size_t frames) {
    GArray *points = ulm_sample_points(&bench->field, &survey->calibration,
                                       &bench->source.study->config.localize, frames);
    ulm_undo_transmit_errors(&bench->transmit_errors, points);
    g_array_sort(points, ulm_point_order);
    return points;
}

/* To the bubbles among `sample`, or where those are too few, in all frames of the ensemble in hand.
 */
static ulm_status hear(ulm_workbench *bench, const ulm_survey *survey, const GArray *sample,
                       ulm_echoes *echoes, ulm_error *err) {
    const ulm_study *study = bench->source.study;
    const ulm_channels channels = {bench->team,    &study->beamforming, ulm_source_read_channels,
                                   &bench->source, bench->field.frames, &bench->tissue};
    g_autoptr(GArray) bubbles =
        sample ? ulm_choose_bubbles(&study->first.acquisition, sample, false) : NULL;
    if (!bubbles || ulm_screen_summarize(survey->screen).rms_delay_s > 0 ||
        (bubbles->len < ULM_FEWEST_BUBBLES && bubbles->len > 0)) {
        g_autoptr(GArray) all = sample_points(bench, survey, bench->field.frames);
        g_clear_pointer(&bubbles, g_array_unref);
        bubbles = ulm_choose_bubbles(&study->first.acquisition, all, true);
    }
    ULM_TRY(ulm_agree(bench->team,
                      ulm_source_turn_to(&bench->source, &study->ensembles[bench->in_hand], err),
                      err));
    return ulm_hear_bubbles(&channels, bubbles, survey->screen, echoes, err);
}

/* Too few bubbles are joined by earlier ensembles', and never by later ones': saved work is keyed
 * on the input up to its ensemble. */
static ulm_status improve_screen(ulm_workbench *bench, const GArray *points, ulm_survey *survey,
                                 bool *changed, ulm_error *err) {
    const ulm_study *study = bench->source.study;
    const size_t own = bench->in_hand;
    g_auto(ulm_echoes) echoes = ulm_echoes_new();
    ULM_TRY(hear(bench, survey, points, &echoes, err));
    bool was_on_gpu = false;
    for (size_t pooled = 1;
         pooled < MOST_POOLED && pooled <= own && echoes.bubbles->len >= SIGN_OF_BUBBLES * pooled &&
         echoes.bubbles->len < ULM_FEWEST_BUBBLES;
         pooled++) {
        ULM_TRY(load(bench, own - pooled, survey, &was_on_gpu, err));
        ULM_TRY(hear(bench, survey, NULL, &echoes, err));
    }
    *changed =
        ulm_improve_screen(&study->beamforming, &echoes, study->config.aberration, survey->screen);
    return ULM_OK;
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
        bool was_on_gpu = changed = false;
        ULM_TRY(load(bench, ensemble, survey, &was_on_gpu, err));
        ulm_calibration_clear(&survey->calibration);
        survey->calibration =
            ulm_calibrate(&bench->field, &study->imaging, &study->config.localize);
        g_autoptr(GArray) points = screened || study->config.motion.method == ULM_MOTION_VESSELS
                                       ? sample_points(bench, survey, ULM_CALIBRATION_FRAMES)
                                       : ULM_ARRAY(ulm_point);
        ulm_trace_vessels(points, study->imaging.wavelength_m, survey->vessels);
        if (++survey->loads < MOST_ROUNDS && screened)
            ULM_TRY(improve_screen(bench, points, survey, &changed, err));
        if (bench->in_hand == ensemble)
            ulm_field_move(&bench->field, was_on_gpu, false);
        else if (!changed)
            ULM_TRY(ulm_load_and_filter(bench, ensemble, survey->screen, err));
        ulm_lap(bench->source.timer, ULM_STAGE_CALIBRATE);
    }
    return ULM_OK;
}

void ulm_screen_broadcast(MPI_Comm comm, int root, ulm_screen *screen) {
    ulm_broadcast(comm, root, ulm_screen_data(screen), ulm_screen_numbers(screen) * sizeof(double));
    ulm_broadcast(comm, root, &screen->sheet, sizeof screen->sheet);
}

void ulm_survey_broadcast(MPI_Comm comm, int root, ulm_survey *survey) {
    ulm_calibration *c = &survey->calibration;
    ulm_broadcast(comm, root, &c->optics, sizeof c->optics);
    ulm_broadcast(comm, root, c->psf.tables, ulm_psf_length(&c->psf) * sizeof(float complex));
    ulm_screen_broadcast(comm, root, survey->screen);
    ulm_broadcast(comm, root, survey->vessels, sizeof *survey->vessels);
    ulm_psf_refresh(&c->psf);
}
