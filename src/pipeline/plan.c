#include "pipeline/plan.h"

#include "base/scratch.h"
#include "formats/result.h"
#include "pipeline/source.h"

ulm_status ulm_refuse_grid(const ulm_study *study, double bytes, ulm_error *err) {
    const int *size = study->imaging.grid.size;
    return ulm_refuse(err,
                      "the grid of %d x %d x %d voxels needs %.3g GB of memory a rank, over the "
                      "limit of %.3g (parallel.memory_gb): allow more, or use a smaller grid, a "
                      "larger grid.step_mm%s",
                      size[0], size[1], size[2], bytes / 1e9, study->memory_bytes / 1e9,
                      study->config.beamform.method == ULM_BEAMFORM_FK
                          ? " or beamform.method: das"
                          : " or fewer clutter.ensemble_frames");
}

static double field_bytes(const ulm_study *study, const ulm_blocks *blocks, int team_size) {
    const size_t frames = study->longest_ensemble;
    const size_t volumes = ulm_source_needs(study).components * frames +
                           (study->config.localize.refit ? ulm_spare_frames(frames) : 0);
    return (double)ulm_blocks_largest_share(blocks, team_size) * (double)volumes *
           sizeof(float complex);
}

static double working_bytes(const ulm_study *study, const ulm_blocks *blocks, int team_size) {
    const double program_bytes = 5e7, voxels = (double)ulm_box_voxels(blocks->whole);
    const ulm_beamform_needs needs = ulm_source_needs(study);
    const double outbox = voxels * (team_size - 1) / team_size * sizeof(float complex) *
                          (double)(needs.components * needs.batch_frames);
    const double reference = study->n_ensembles > 1 ? voxels * sizeof(float complex) : 0;
    return program_bytes + reference + ULM_IMAGES * sizeof(float) * voxels + needs.bytes + outbox +
           ulm_clutter_bytes(study->longest_ensemble) +
           ulm_localize_bytes(&study->imaging, &study->config.localize, blocks, team_size);
}

/* In ensembles' times on one rank. Volumes are made by frame and the rest is done by block. */
static double duration(const ulm_study *study, const ulm_blocks *blocks, int teams, int team_size) {
    const size_t groups = ulm_divide_up(study->longest_ensemble, ULM_LANE_FRAMES);
    const double by_frame = (double)ulm_divide_up(groups, (size_t)team_size) / (double)groups;
    const double by_block =
        (double)ulm_blocks_largest_share(blocks, team_size) / (double)ulm_box_voxels(blocks->whole);
    const double messages = team_size > 1 ? 1.1 : 1;
    size_t assigned = 0;
    for (size_t e = 0; e < study->n_ensembles; e++)
        assigned += study->ensembles[e].assigned;
    return (double)ulm_divide_up(assigned, (size_t)teams) * (by_frame + by_block) / 2 * messages;
}

static ulm_status check_clutter(const ulm_study *study, ulm_error *err) {
    const ulm_clutter_options *clutter = &study->config.clutter;
    for (const ulm_ensemble *e = study->ensembles; e < study->ensembles + study->n_ensembles; e++)
        if (clutter->rank >= (int)e->frames)
            return ulm_refuse(
                err, "clutter.rank is %d: choose less than the %zu frames of an ensemble in %s",
                clutter->rank, e->frames, study->paths[e->file]);
    if (clutter->keep_up_to > 0 && clutter->keep_up_to <= clutter->rank)
        return ulm_refuse(err, "clutter.keep_up_to must be over clutter.rank, or nothing is left");
    return ULM_OK;
}

ulm_plan ulm_plan_for(const ulm_study *study, int ranks, int teams, bool on_disk) {
    int halo[3];
    ulm_localize_reach(&study->imaging, &study->config.localize, halo);
    ulm_plan plan = {ulm_blocks_cut(&study->imaging.grid, halo), ranks, teams};
    const double field = field_bytes(study, &plan.blocks, ranks / teams);
    plan.bytes_per_rank = working_bytes(study, &plan.blocks, ranks / teams) +
                          (on_disk ? ULM_SCRATCH_RESIDENT_BYTES : field);
    plan.scratch_bytes = on_disk ? field + 2.0 * ULM_SCRATCH_PAGE * (double)plan.blocks.count : 0;
    /* The fewer ensembles there are on disk at once, the more of each the system can cache. */
    plan.ensembles_time =
        duration(study, &plan.blocks, teams, ranks / teams) * (on_disk ? 1.4 + 0.1 * teams : 1);
    return plan;
}

ulm_status ulm_make_plan(MPI_Comm comm, const ulm_study *study, ulm_plan *plan, ulm_error *err) {
    const int ranks = ulm_ranks(comm), asked = MIN(study->config.team_size, ranks);
    const int most_teams = (int)MIN(study->n_chosen, (size_t)(ranks / MAX(asked, 1)));
    double least_bytes = INFINITY;
    ULM_TRY(check_clutter(study, err));
    *plan = (ulm_plan){.ensembles_time = INFINITY};
    for (int on_disk = 0; on_disk < 2 && plan->teams == 0; on_disk++)
        for (int teams = most_teams; teams > 0 && (asked < 0 || teams == most_teams); teams--) {
            const ulm_plan tried = ulm_plan_for(study, ranks, teams, on_disk);
            least_bytes = fmin(least_bytes, tried.bytes_per_rank);
            if (tried.bytes_per_rank <= study->memory_bytes &&
                tried.ensembles_time < plan->ensembles_time)
                *plan = tried;
        }
    if (plan->teams == 0)
        return ulm_refuse_grid(study, least_bytes, err);
    const double free_bytes = ulm_free_disk_bytes(study->scratch_folder);
    return ulm_agree(
        comm,
        plan->scratch_bytes <= free_bytes
            ? ULM_OK
            : ulm_refuse(err,
                         "an ensemble needs %.3g GB of memory or of disk a rank, and %s has %.3g "
                         "free: use more ranks, or another parallel.scratch",
                         plan->scratch_bytes / 1e9, study->scratch_folder, free_bytes / 1e9),
        err);
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

void ulm_tell_study(const ulm_listener *listener, const ulm_study *study) {
    const ulm_grid *grid = &study->imaging.grid;
    const ulm_beamform_options *beamform = &study->config.beamform;
    const size_t files = g_strv_length(study->paths);
    ulm_say(listener, "input: %zu frames of %s in %zu file%s, as %zu ensemble%s", study->frames,
            study->first.format->name, files, plural(files), study->n_ensembles,
            plural(study->n_ensembles));
    if (study->n_chosen < study->n_ensembles)
        ulm_say(listener, "chosen: %zu ensemble%s", study->n_chosen, plural(study->n_chosen));
    ulm_say(listener, "grid: %d x %d x %d voxels of %.4g x %.4g x %.4g mm", grid->size[0],
            grid->size[1], grid->size[2], grid->step_m[0] * 1e3, grid->step_m[1] * 1e3,
            grid->step_m[2] * 1e3);
    if (!study->first.has_channels)
        return;
    ulm_say(listener, "beamformer: %s, F-number %g, %s compounding",
            ulm_beamform_choices[beamform->method], beamform->f_number,
            ulm_compounding_choices[beamform->compounding.kind]);
    if (beamform->compounding.kind == ULM_COHERENT && ulm_source_needs(study).components > 1)
        ulm_say(listener,
                "motion between firings is undone up to %.3g mm/s, from %zu moments in time",
                beamform->compounding.axial_speed_m_s * 1e3, ulm_source_needs(study).components);
}

void ulm_tell_plan(const ulm_listener *listener, const ulm_study *study, const ulm_plan *plan) {
    const int ranks = plan->ranks;
    ulm_say(listener, "plan: %d rank%s in %d team%s, %zu block%s, about %.2g GB a rank, %s kernels",
            ranks, plural((size_t)ranks), plan->teams, plural((size_t)plan->teams),
            plan->blocks.count, plural(plan->blocks.count), plan->bytes_per_rank / 1e9,
            ulm_best_kernels()->name);
    if (plan->scratch_bytes > 0)
        ulm_say(listener,
                "scratch: an ensemble does not fit in memory, so each rank keeps %.2g GB in %s",
                plan->scratch_bytes / 1e9, study->scratch_folder);
}
