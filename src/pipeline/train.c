/* The training job: where the weights start, what they learn on, and saving as it goes. */
#include "localize/detector.h"
#include "pipeline/survey.h"
#include "pipeline/sweep.h"
#include "sweep/lessons.h"

#include <glib/gstdio.h>

static const double seconds_between_saves = 30;

static void measure_brightness(const GArray *points, double snr_db[2]) {
    double sum = 0, squares = 0;
    for (guint i = 0; i < points->len; i++) {
        sum += g_array_index(points, ulm_point, i).snr_db;
        squares += ulm_square(g_array_index(points, ulm_point, i).snr_db);
    }
    snr_db[0] = sum / MAX(points->len, 1);
    snr_db[1] = sqrt(fmax(squares / MAX(points->len, 1) - ulm_square(snr_db[0]), 1));
}

/* On the first ensemble with enough bubbles, with all ranks as one team. */
static ulm_status measure(MPI_Comm comm, const ulm_settings *from, ulm_calibration *calibration,
                          double snr_db[2], ulm_error *err) {
    ULM_TRY(ulm_settings_expect(from, ULM_CONFIGURATION, err));
    ulm_config config = from->config;
    config.team_size = ulm_ranks(comm);
    config.localize.method = ULM_LOCALIZE_FIT;
    config.localize.weights_path = NULL; /* they may be the ones about to be made */
    g_auto(ulm_study) study = {0};
    ulm_timer timer = ulm_timer_start();
    ulm_plan plan;
    ULM_TRY(ulm_study_open(comm, &config, &study, err));
    ULM_TRY(ulm_make_plan(comm, &study, &plan, err));
    g_auto(ulm_workbench) bench = ulm_workbench_new(&study, &plan, comm, &timer);
    g_auto(ulm_survey) survey = {0};
    for (size_t e = 0; e < study.n_ensembles && !ulm_calibration_is_sound(&survey.calibration); e++)
        ULM_TRY(ulm_survey_ensemble(&bench, e, &survey, err));
    if (!ulm_calibration_is_sound(&survey.calibration))
        return ulm_refuse(err, "%s: too few bright bubbles to measure the PSF on", study.paths[0]);
    ULM_TRY(ulm_localize_in_hand(&bench, &survey, err));
    *calibration = survey.calibration;
    survey.calibration = (ulm_calibration){0};
    measure_brightness(bench.findings.points, snr_db);
    ulm_broadcast(comm, 0, snr_db, 2 * sizeof *snr_db);
    return ULM_OK;
}

/* Also settles the training's automatic values. */
static ulm_status start(ulm_training *training, const ulm_measured *measured, ulm_weights *w,
                        ulm_error *err) {
    const bool trained = training->start || measured || training->sweeps;
    training->steps = training->steps > 0 ? training->steps
                      : trained           ? 1500
                                          : ulm_course_of(training)->steps;
    if (isnan(training->learning_rate))
        training->learning_rate = trained ? 0.0005 : 0.002;
    if (trained) {
        ULM_TRY(ulm_weights_load(training->start ? *training->start : NULL,
                                 ulm_course_of(training)->model, w, err));
    } else {
        w->count = ulm_model_parameters(ulm_course_of(training)->model);
        w->parameters = g_new(float, w->count);
        ulm_random random = ulm_random_stream((uint64_t)training->seed, 0);
        ulm_model_randomize(ulm_course_of(training)->model, &random, w->parameters);
    }
    g_autofree char *origin = ulm_weights_digest(w);
    ulm_training stated = *training;
    stated.start = NULL; /* the digest stands for it, and for the model */
    const char *const keys[] = {"steps", "clips_per_step", "learning_rate", "start", "seed", NULL};
    g_autofree char *settings = ulm_params_text(&ulm_training_table, &stated, keys);
    GString *recipe = g_string_new(settings);
    g_string_append_printf(recipe, "# from the weights %.16s\n", origin);
    for (char **sweep = training->sweeps; sweep && *sweep; sweep++)
        g_string_append_printf(recipe, "# on %s\n", *sweep);
    memcpy(w->widths, ulm_prior_widths, sizeof w->widths);
    if (measured) {
        const double *width = measured->calibration->optics.width;
        g_string_append_printf(recipe, "# for a PSF of %g x %g x %g voxels, and %g +- %g dB\n",
                               width[0], width[1], width[2], measured->snr_db[0],
                               measured->snr_db[1]);
        ULM_EACH_AXIS (k) {
            w->widths[k][0] = width[k] / 1.25;
            w->widths[k][1] = width[k] * 1.25;
        }
    }
    g_free(w->recipe);
    g_free(w->moments);
    w->recipe = g_string_free(recipe, false);
    w->moments = g_new0(float, 2 * w->count);
    w->steps = 0;
    return ULM_OK;
}

static ulm_status resume(const char *path, const ulm_model *model, ulm_weights *w, ulm_error *err) {
    g_auto(ulm_weights) saved = {0};
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return ULM_OK;
    ULM_TRY(ulm_weights_load(path, model, &saved, err));
    if (!saved.moments || !g_str_equal(saved.recipe, w->recipe))
        return ulm_refuse(err, "%s is a training with other settings: delete it to start again",
                          path);
    const ulm_weights fresh = *w;
    *w = saved;
    saved = fresh;
    return ULM_OK;
}

static ulm_status save(MPI_Comm comm, const char *path, const ulm_weights *w, ulm_error *err) {
    return ulm_agree(comm, ulm_rank(comm) == 0 ? ulm_weights_save(path, w, err) : ULM_OK, err);
}

static ulm_status take_steps(MPI_Comm comm, const ulm_training *training,
                             const ulm_measured *measured, const char *unfinished, ulm_weights *w,
                             const ulm_listener *listener, ulm_error *err) {
    const ulm_progress progress = ulm_progress_begin(listener, "training");
    const double first = w->steps;
    double saved_s = -INFINITY, loss = 0, bubbles = 0, clips = 0;
    while (w->steps < training->steps) {
        const ulm_tally tally = ulm_train_step(comm, training, measured, w);
        clips += training->clips_per_step;
        loss += tally.loss;
        bubbles += tally.bubbles;
        ulm_progress_report(&progress, (w->steps - first) / (training->steps - first));
        bool due = ulm_seconds() - saved_s > seconds_between_saves || w->steps == training->steps;
        ulm_broadcast(comm, 0, &due, sizeof due);
        if (!due)
            continue;
        ULM_TRY(save(comm, unfinished, w, err));
        if (training->model != ULM_TRAIN_DETECTOR)
            ulm_say(listener, "step %.0f of %d: loss %.3f", w->steps, training->steps,
                    loss / clips);
        else
            ulm_say(listener, "step %.0f of %d: loss %.3f a bubble; %.0f%% of the sites are pruned",
                    w->steps, training->steps, loss / fmax(bubbles, 1),
                    100 * (1 - tally.kept / fmax(tally.sites, 1)));
        saved_s = ulm_seconds();
        loss = bubbles = clips = 0;
    }
    return ULM_OK;
}

ulm_status ulm_train(MPI_Comm comm, const ulm_settings *settings, const ulm_settings *from,
                     const char *path, const ulm_listener *listener, ulm_error *err) {
    ULM_TRY(ulm_settings_expect(settings, ULM_TRAINING, err));
    listener = ulm_listener_of(comm, listener);
    g_auto(ulm_calibration) calibration = {0};
    ulm_measured found = {.calibration = &calibration};
    const ulm_measured *measured = from ? &found : NULL;
    if (from && settings->training.model != ULM_TRAIN_DETECTOR)
        return ulm_refuse(err, "--from fine-tunes only the detector");
    if (settings->training.sweeps && settings->training.model != ULM_TRAIN_SWEEP)
        return ulm_refuse(err, "sweeps needs model to be sweep");
    if (from)
        ULM_TRY(measure(comm, from, &calibration, found.snr_db, err));
    ulm_training training = settings->training;
    g_auto(ulm_weights) weights = {0};
    g_autofree char *unfinished = g_strconcat(path, ".unfinished", NULL);
    ULM_TRY(ulm_agree(comm, start(&training, measured, &weights, err), err));
    g_autoptr(GArray) lessons = ulm_lessons_new();
    if (training.model == ULM_TRAIN_SWEEP) {
        ULM_TRY(
            ulm_agree(comm, ulm_sweep_lessons(&training, weights.parameters, lessons, err), err));
        training.lessons = lessons;
    }
    ULM_TRY(
        ulm_agree(comm, resume(unfinished, ulm_course_of(&training)->model, &weights, err), err));
    if (weights.steps > 0)
        ulm_say(listener, "going on from step %.0f, saved in %s", weights.steps, unfinished);
    ULM_TRY(take_steps(comm, &training, measured, unfinished, &weights, listener, err));
    g_clear_pointer(&weights.moments, g_free);
    ULM_TRY(save(comm, path, &weights, err));
    if (ulm_rank(comm) == 0)
        g_unlink(unfinished);
    ulm_say(listener, "wrote %s: name it in %s", path, ulm_course_of(&training)->key);
    return ULM_OK;
}
