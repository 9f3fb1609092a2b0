/* The first two phases: calibration, and ensembles into points. */

#include "gpu/gpu.h"
#include "parallel/queue.h"
#include "pipeline/phases.h"

typedef struct {
    ulm_running *run;
    ulm_team team;
    GArray *jobs;     /* of size_t: the ensembles of this task */
    ulm_queue *queue; /* once there is one */
    ulm_workbench bench;
    ulm_survey shared;

    ulm_progress progress;
    size_t done, reused; /* by this team */
} detector;

/* Teams work at about the same pace, so rank 0's stands for all. */
static void tick(void *context, double share_of_ensemble) {
    detector *d = context;
    const size_t turns = ulm_divide_up(d->jobs->len, (size_t)d->team.count);
    const double fraction =
        ((double)d->done + share_of_ensemble) / (double)MAX(turns - MIN(d->reused, turns), 1);
    ulm_progress_report(&d->progress, fmin(fraction, 0.99));
    if (d->queue)
        ulm_queue_serve(d->queue);
}

static bool is_saved(detector *d, size_t ensemble) {
    bool saved = ulm_rank(d->team.comm) == 0 &&
                 ulm_has_points(d->run->checkpoints, ensemble, &(ulm_saved_counts){0});
    ulm_broadcast(d->team.comm, 0, &saved, sizeof saved);
    d->reused += saved && d->run->study->ensembles[ensemble].assigned;
    return saved;
}

static ulm_status localize_and_save(detector *d, const ulm_survey *own, ulm_error *err) {
    ulm_running *run = d->run;
    const size_t ensemble = d->bench.in_hand;
    ULM_TRY(ulm_localize_in_hand(
        &d->bench, ensemble < run->checkpoints->calibrated_on ? own : &d->shared, err));
    const ulm_status saved =
        ulm_rank(d->team.comm) == 0
            ? ulm_save_points(run->checkpoints, ensemble, &d->bench.findings, err)
            : ULM_OK;
    ulm_lap(&run->timer, ULM_STAGE_WRITE);
    d->done++;
    return ulm_agree(d->team.comm, saved, err);
}

/* Each team tries one ensemble, from `first` on; the earliest with enough bubbles sets the study's
 * calibration. That is so whichever are chosen. No team idles, and unless there is a screen to
 * undo, no ensemble is beamformed twice. */
static ulm_status calibration_round(detector *d, size_t first, ulm_error *err) {
    ulm_running *run = d->run;
    const size_t none = run->study->n_ensembles, mine = first + (size_t)d->team.index;
    const bool working = mine < none && !is_saved(d, mine);
    g_auto(ulm_survey) own = {0};
    ULM_TRY(ulm_agree(run->world,
                      working ? ulm_survey_ensemble(&d->bench, mine, &own, err) : ULM_OK, err));
    ULM_TRY(ulm_agree(run->world, ulm_gpu_status(err), err));
    unsigned long earliest = ulm_calibration_is_sound(&own.calibration) ? mine : none;
    MPI_Allreduce(MPI_IN_PLACE, &earliest, 1, MPI_UNSIGNED_LONG, MPI_MIN, run->world);
    run->checkpoints->calibrated_on = earliest;
    ulm_status status = ULM_OK;
    if (earliest < none) {
        if (earliest == mine) {
            const ulm_survey blank = d->shared;
            d->shared = own;
            own = blank;
        }
        ulm_survey_broadcast(run->world, ulm_team_leader(&d->team, (int)(earliest - first)),
                             &d->shared);
        if (ulm_rank(run->world) == 0)
            status = ulm_save_calibration(run->checkpoints, &d->shared, err);
    } else if (first ==
               0) { /* until one serves the study, the result shows the first one's screen */
        if (working) {
            g_free(d->shared.screen);
            d->shared.screen = ulm_screen_copy(own.screen);
        }
        ulm_screen_broadcast(run->world, ulm_team_leader(&d->team, 0), d->shared.screen);
    }
    ULM_TRY(ulm_agree(run->world, status, err));
    ulm_lap(&run->timer, ULM_STAGE_CALIBRATE);
    const bool wanted = working && run->study->ensembles[mine].assigned;
    if (wanted && mine > earliest && !ulm_screens_act_alike(own.screen, d->shared.screen))
        status = ulm_load_and_filter(&d->bench, mine, d->shared.screen, err);
    return ulm_agree(run->world,
                     wanted && status == ULM_OK ? localize_and_save(d, &own, err) : status, err);
}

static ulm_status process(detector *d, size_t ensemble, ulm_error *err) {
    if (is_saved(d, ensemble))
        return ULM_OK;
    g_auto(ulm_survey) own = {0};
    ULM_TRY(ensemble < d->run->checkpoints->calibrated_on
                ? ulm_survey_ensemble(&d->bench, ensemble, &own, err)
                : ulm_load_and_filter(&d->bench, ensemble, d->shared.screen, err));
    ulm_queue_ask(d->queue);
    return localize_and_save(d, &own, err);
}

static ulm_status detect(detector *d, ulm_error *err) {
    ulm_running *run = d->run;
    const size_t count = run->study->n_ensembles;
    ULM_TRY(ulm_source_choose_device(&d->bench.source, run->world, run->listener, err));
    run->on_gpu = d->bench.source.has_gpu;
    ulm_lap(&run->timer, ULM_STAGE_READ);
    if (ulm_rank(run->world) == 0)
        ulm_load_calibration(run->checkpoints, &d->shared);
    ulm_broadcast(run->world, 0, &run->checkpoints->calibrated_on,
                  sizeof run->checkpoints->calibrated_on);
    if (run->checkpoints->calibrated_on < count)
        ulm_survey_broadcast(run->world, 0, &d->shared);
    const size_t *jobs = ULM_ITEMS(d->jobs, size_t);
    size_t job = 0;
    for (size_t next = 0; run->checkpoints->calibrated_on == count && job < d->jobs->len;) {
        ULM_TRY(calibration_round(d, next, err));
        for (next += (size_t)d->team.count; job < d->jobs->len && jobs[job] < next;)
            job++;
    }

    ulm_queue queue = ulm_queue_open(&d->team, job, d->jobs->len);
    ulm_status status = ULM_OK;
    d->queue = &queue;
    while (ulm_queue_take(&queue, status != ULM_OK, &job))
        status = process(d, jobs[job], err);
    ulm_queue_close(&queue);
    d->queue = NULL;
    return ulm_agree(run->world, status, err);
}

ulm_status ulm_detect_points(ulm_running *run, ulm_error *err) {
    const ulm_study *study = run->study;
    detector d = {.run = run,
                  .team = ulm_team_join(run->world, run->plan->teams),
                  .jobs = ULM_ARRAY(size_t),
                  .shared = ulm_survey_new(study),
                  .progress = ulm_progress_begin(run->listener, "finding bubbles")};
    for (size_t e = 0; e < study->n_ensembles; e++)
        g_array_append_vals(d.jobs, &e, study->ensembles[e].assigned);
    d.bench = ulm_workbench_new(study, run->plan, d.team.comm, &run->timer);
    d.bench.beat = tick;
    d.bench.context = &d;
    d.bench.listener = run->listener;
    const ulm_status status = detect(&d, err);
    double reused = ulm_rank(d.team.comm) == 0 ? (double)d.reused : 0;
    ulm_sum(run->world, &reused, 1);
    if (status == ULM_OK)
        ulm_progress_report(&d.progress, 1);
    if (status == ULM_OK && reused > 0)
        ulm_say(run->listener, "reused the saved points of %.0f of %zu ensembles", reused,
                (size_t)d.jobs->len);
    if (status == ULM_OK && ulm_has_sheet(d.shared.screen))
        ulm_say(run->listener,
                "no one screen fits: delay-and-sum undoes a sheet %.1f mm below the probe",
                d.shared.screen->sheet.depth_m * 1e3);
    run->detected = d.jobs->len - (size_t)reused;
    g_array_unref(d.jobs);

    if (ulm_calibration_is_sound(&d.shared.calibration))
        ULM_EACH_AXIS (k)
            run->psf_width_m[k] = sqrt(8 * M_LN2) * d.shared.calibration.optics.width[k] *
                                  study->imaging.grid.step_m[k];
    run->screen = g_steal_pointer(&d.shared.screen);
    ulm_survey_clear(&d.shared);
    ulm_workbench_clear(&d.bench);
    ulm_team_leave(&d.team);
    ulm_lap(&run->timer, ULM_STAGE_EXCHANGE);
    return status;
}
