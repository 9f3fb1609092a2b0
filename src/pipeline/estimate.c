#include "pipeline/estimate.h"

#include "pipeline/survey.h"

enum { TRIAL_FRAMES = 48 };

typedef struct {
    double seconds_per_frame, calibration_seconds, points_per_frame;
} rates;

/* A short ensemble from the middle of the study, where bubbles have arrived. */
static ulm_status try_frames(const ulm_study *study, rates *found, ulm_error *err) {
    ulm_ensemble ensemble = study->ensembles[study->chosen[study->n_chosen / 2]];
    ensemble.frames = MIN(ensemble.frames, TRIAL_FRAMES);
    ulm_study trial = *study;
    trial.ensembles = &ensemble;
    trial.n_ensembles = trial.n_chosen = 1;
    trial.longest_ensemble = ensemble.frames;
    trial.config.clutter.rank = MIN(trial.config.clutter.rank, (int)ensemble.frames / 4);
    trial.config.clutter.keep_up_to = 0;
    ulm_plan plan;
    ULM_TRY(ulm_make_plan(MPI_COMM_SELF, &trial, &plan, err));
    ulm_timer timer = {0};
    g_auto(ulm_workbench) bench = ulm_workbench_new(&trial, &plan, MPI_COMM_SELF, &timer);
    ULM_TRY(ulm_source_choose_device(&bench.source, MPI_COMM_SELF, NULL, err));
    timer = ulm_timer_start();
    g_auto(ulm_survey) survey = {0};
    ULM_TRY(ulm_survey_ensemble(&bench, 0, &survey, err));
    ULM_TRY(ulm_localize_in_hand(&bench, &survey, err));
    *found = (rates){0, ulm_stage_seconds(&timer, ULM_STAGE_CALIBRATE),
                     (double)bench.findings.points->len / (double)ensemble.frames};
    for (ulm_stage stage = 0; stage < ULM_STAGES; stage++)
        if (stage != ULM_STAGE_CALIBRATE &&
            stage != ULM_STAGE_EXCHANGE) /* alone, that only allocates */
            found->seconds_per_frame += ulm_stage_seconds(&timer, stage) / (double)ensemble.frames /
                                        (stage == ULM_STAGE_LOCALIZE ? 1 : survey.loads);
    return ULM_OK;
}

static double chosen_frames(const ulm_study *study) {
    double frames = 0;
    for (size_t i = 0; i < study->n_chosen; i++)
        frames += (double)study->ensembles[study->chosen[i]].frames;
    return frames;
}

static double seconds_for(const ulm_study *study, const ulm_plan *plan, const rates *r) {
    const double later_stages = 1.07, start_s = 0.3, frames = chosen_frames(study);
    return start_s + r->calibration_seconds +
           later_stages * r->seconds_per_frame * frames / (double)study->n_chosen *
               plan->ensembles_time;
}

/* The smallest team that holds an ensemble in what a core usually gets, and enough teams to finish
 * within about an hour. */
static ulm_plan suggest(const ulm_study *study, const rates *r) {
    const double usual_bytes = isnan(study->config.memory_bytes) ? 3.2e9 : study->memory_bytes;
    ulm_plan plan = ulm_plan_for(study, 1, 1, false);
    while (plan.bytes_per_rank > usual_bytes && (size_t)plan.ranks < plan.blocks.count)
        plan = ulm_plan_for(study, plan.ranks + 1, 1, false);
    const double teams =
        CLAMP(ceil(seconds_for(study, &plan, r) / 3600), 1, (double)study->n_chosen);
    return ulm_plan_for(study, plan.ranks * (int)teams, (int)teams, false);
}

ulm_status ulm_tell_estimate(const ulm_listener *listener, const ulm_study *study,
                             const ulm_plan *plan, const char *source, ulm_error *err) {
    rates r;
    ULM_TRY(try_frames(study, &r, err));
    const double row_bytes = 121, map_bytes = 40; /* a point with its track's row; its voxels */
    const double points = r.points_per_frame * chosen_frames(study);
    const double image_bytes =
        ULM_IMAGES * sizeof(float) * (double)ulm_box_voxels(plan->blocks.whole);
    double work_bytes = points * row_bytes + ulm_psf_bytes(&study->imaging);
    for (size_t e = 0; e < study->n_ensembles; e++)
        work_bytes += study->ensembles[e].pictured ? image_bytes : 0;
    ulm_say(listener, "disk: about %.2g GB of result and %.2g GB of saved work",
            (points * (row_bytes + map_bytes) + image_bytes) / 1e9, work_bytes / 1e9);
    const double seconds = seconds_for(study, plan, &r);
    const long whole = lround(seconds);
    ulm_say(listener, "time: about %ld:%02ld:%02ld on %d such core%s, from a trial on %d frames",
            whole / 3600, whole / 60 % 60, whole % 60, plan->ranks, plan->ranks == 1 ? "" : "s",
            (int)MIN(TRIAL_FRAMES, study->longest_ensemble));
    const ulm_plan job = suggest(study, &r);
    ulm_say(listener,
            "submit: sbatch --ntasks=%d --mem-per-cpu=%.0fM --time=%.0f jobs/run.slurm %s -o out",
            job.ranks, 100 * ceil(job.bytes_per_rank / 0.8 / 1e8),
            ceil(1.5 * seconds_for(study, &job, &r) / 60) + 5, source);
    return ULM_OK;
}
