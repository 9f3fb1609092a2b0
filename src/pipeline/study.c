#include "pipeline/study.h"

#include "pipeline/inputs.h"

static void default_span(const ulm_acquisition *a, int axis, double span_m[2]) {
    if (axis != ULM_Z) {
        ulm_probe_span(a, axis, span_m);
        return;
    }
    /* Leave out the ends, where only part of the aperture has samples. */
    const double margin_m = 3 * ulm_wavelength(a);
    ulm_recorded_depths(a, span_m);
    const double middle_m = (span_m[0] + span_m[1]) / 2;
    span_m[0] = fmin(fmax(span_m[0] + margin_m, 3 * margin_m), middle_m);
    span_m[1] = fmax(0.9 * span_m[1] - margin_m, middle_m);
}

ulm_status ulm_choose_grid(ulm_config *config, const ulm_acquisition *acquisition, ulm_grid *grid,
                           ulm_error *err) {
    ULM_EACH_AXIS (k) {
        double *span_m = config->grid.span_m[k], *step_m = &config->grid.step_m[k];
        if (isnan(*step_m))
            *step_m = ulm_wavelength(acquisition) / 2;
        if (isnan(span_m[0]))
            default_span(acquisition, k, span_m);
        const double size = floor((span_m[1] - span_m[0]) / *step_m + 0.5) + 1;
        if (size > ULM_MOST_VOXELS_PER_AXIS)
            return ulm_refuse(err,
                              "grid.%c_mm at this grid.step_mm makes %.0f voxels, too many for "
                              "memory; the limit is %d",
                              'x' + k, size, ULM_MOST_VOXELS_PER_AXIS);
        grid->origin_m[k] = span_m[0];
        grid->step_m[k] = *step_m;
        grid->size[k] = (int)size;
    }
    return ULM_OK;
}

static ulm_status settle_firing(ulm_config *config, const ulm_acquisition *a, ulm_error *err) {
    ulm_compounding_options *compounding = &config->beamform.compounding;
    const double least_hz = (double)a->n_waves * config->input.frame_rate_hz;
    config->input.firing_rate_hz = a->firing_rate_hz;
    if (a->n_waves > 1 && a->firing_rate_hz < 0.99 * least_hz)
        return ulm_refuse(err,
                          "input.firing_rate_hz is %g, too low to fit %zu firings in a frame at an "
                          "input.frame_rate_hz of %g: set the one that is wrong",
                          a->firing_rate_hz, a->n_waves, config->input.frame_rate_hz);
    const bool can_undo = !isnan(a->firing_rate_hz) && compounding->kind == ULM_COHERENT;
    if (!can_undo && compounding->axial_speed_m_s > 0)
        return ulm_refuse(
            err,
            "beamform.max_axial_speed_mm_s needs input.firing_rate_hz and coherent compounding");
    if (isnan(compounding->axial_speed_m_s))
        compounding->axial_speed_m_s =
            can_undo ? ulm_wavelength(a) / 2 * config->input.frame_rate_hz : 0;
    return ULM_OK;
}

static ulm_status settle_channels(ulm_study *study, ulm_error *err) {
    ulm_config *config = &study->config;
    const ulm_acquisition *a = &study->first.acquisition;
    ULM_TRY(settle_firing(config, a, err));
    ULM_TRY(ulm_choose_grid(config, a, &study->imaging.grid, err));
    study->beamforming = (ulm_beamform_job){a, study->imaging.grid, config->beamform};
    ULM_TRY(ulm_beamform_settle(&study->beamforming, err));
    config->beamform = study->beamforming.options;
    return ULM_OK;
}

static void settle_volumes(ulm_study *study) {
    ulm_config *config = &study->config;
    study->imaging.grid = study->first.grid;
    ULM_EACH_AXIS (k) /* volumes come with their grid */
        config->grid.span_m[k][0] = config->grid.span_m[k][1] = config->grid.step_m[k] = NAN;
}

static ulm_status choose_ensembles(ulm_study *study, ulm_error *err) {
    const double *span = study->config.select.span, *task = study->config.task;
    const size_t first = (size_t)ceil(fmax(span[0], 0));
    const bool is_task = ulm_is_array_task(&study->config);
    if (is_task && !(task[0] < task[1] && task[0] == floor(task[0]) && task[1] == floor(task[1])))
        return ulm_refuse(err, "parallel.task takes an index from 0 and a larger number of tasks");
    study->chosen = g_new(size_t, study->n_ensembles);
    for (size_t e = first; e < study->n_ensembles && !((double)e > span[1]);
         e += (size_t)study->config.select.every) {
        const size_t place = study->n_chosen++;
        study->chosen[place] = e;
        study->ensembles[e].chosen = true;
        study->ensembles[e].assigned = !is_task || place % (size_t)task[1] == (size_t)task[0];
        /* A sample makes as good an image, and keeps a long study's work folder small. */
        study->ensembles[e].pictured = place < 16 || e % 16 == 0;
    }
    for (size_t e = 0; e + 1 < study->n_ensembles; e++)
        study->ensembles[e].continued &=
            study->ensembles[e].chosen && study->ensembles[e + 1].chosen;
    if (study->n_chosen == 0)
        return ulm_refuse(err, "select.ensembles names none of the study's, which are 0 to %zu",
                          study->n_ensembles - 1);
    return ULM_OK;
}

static ulm_status settle_choices(ulm_study *study, ulm_error *err) {
    ulm_config *config = &study->config;
    ULM_TRY(choose_ensembles(study, err));
    config->input.frame_rate_hz = study->first.frame_rate_hz;
    config->input.wavelength_m = study->first.wavelength_m;
    if (study->first.has_channels)
        ULM_TRY(settle_channels(study, err));
    else
        settle_volumes(study);
    study->imaging.wavelength_m = config->track.wavelength_m = config->input.wavelength_m;
    config->track.frame_rate_hz = config->input.frame_rate_hz;
    if (isnan(config->map_step_m))
        config->map_step_m = fmax(config->input.wavelength_m / 10, 1e-6);
    return ulm_localize_settle(&config->localize,
                               study->first.has_channels
                                   ? config->beamform.compounding.kind == ULM_COHERENT
                                   : ulm_layout_is_complex(ulm_layout_of(&study->first, 0)),
                               &study->weights, err);
}

static void cut_ensembles(ulm_study *study, const GArray *stretches) {
    const ulm_stretch *all = ULM_ITEMS(stretches, ulm_stretch);
    g_autoptr(GArray) ensembles = ULM_ARRAY(ulm_ensemble);
    study->identities = g_new0(char *, g_strv_length(study->paths) + 1);
    for (const ulm_stretch *s = all; s < all + stretches->len; s++) {
        const size_t parts = ulm_divide_up(s->frames, (size_t)study->config.ensemble_frames);
        const bool runs_on =
            study->config.continuous && s + 1 < all + stretches->len && s[1].file != s->file;
        for (size_t part = 0; part < parts; part++) {
            const size_t first = ulm_share(s->frames, part, parts);
            const ulm_ensemble e = {s->file,
                                    s->first_in_file + first,
                                    study->frames,
                                    ulm_share(s->frames, part + 1, parts) - first,
                                    part + 1 < parts || runs_on,
                                    .pause_s = part ? 0 : s->pause_s};
            g_array_append_val(ensembles, e);
            study->frames += e.frames;
            study->longest_ensemble = MAX(study->longest_ensemble, e.frames);
        }
        if (!study->identities[s->file])
            study->identities[s->file] = g_strdup_printf(
                "%s (%lld bytes, modified %lld.%09lld)", study->paths[s->file], (long long)s->bytes,
                (long long)s->modified_s, (long long)s->modified_ns);
    }
    study->ensembles = g_array_steal(ensembles, &study->n_ensembles);
}

static ulm_study blank(MPI_Comm comm, const ulm_config *config) {
    return (ulm_study){*config, config->input,
                       .scratch_folder =
                           g_strdup(config->scratch ? *config->scratch : g_get_tmp_dir()),
                       .memory_bytes = ulm_memory_limit(comm, config->memory_bytes)};
}

ulm_status ulm_study_open(MPI_Comm comm, const ulm_config *config, ulm_study *study,
                          ulm_error *err) {
    *study = blank(comm, config);
    g_autoptr(GArray) stretches = ULM_ARRAY(ulm_stretch);
    if (!config->files)
        return ulm_refuse(err, "input.files is missing");
    ULM_TRY(ulm_find_inputs(comm, config->files, &study->paths, err));
    ULM_TRY(ulm_agree(comm, ulm_recording_open(study->paths[0], &study->stated, &study->first, err),
                      err));
    ULM_TRY(ulm_recording_check(&study->first, err));
    ULM_TRY(ulm_survey_inputs(comm, study->paths, &study->stated, &study->first, stretches, err));
    study->only = study->paths[1] ? NULL : &study->first;
    cut_ensembles(study, stretches);
    return ulm_agree(comm, settle_choices(study, err), err);
}

ulm_status ulm_study_of_array(MPI_Comm comm, const ulm_config *config, ulm_array *array,
                              ulm_study *study, ulm_error *err) {
    *study = blank(comm, config);
    g_autoptr(GArray) stretches = ULM_ARRAY(ulm_stretch);
    ULM_TRY(
        ulm_agree(comm, ulm_recording_of_array(array, &study->stated, &study->first, err), err));
    ULM_TRY(ulm_recording_check(&study->first, err));
    study->paths = g_strdupv((char *[]){study->first.container.path, NULL});
    study->only = &study->first;
    ulm_add_stretches(&study->first, 0, stretches);
    cut_ensembles(study, stretches);
    return ulm_agree(comm, settle_choices(study, err), err);
}

void ulm_study_clear(ulm_study *study) {
    g_strfreev(study->paths);
    g_strfreev(study->identities);
    ulm_recording_clear(&study->first);
    ulm_weights_clear(&study->weights);
    g_free(study->ensembles);
    g_free(study->chosen);
    g_free(study->scratch_folder);
}
