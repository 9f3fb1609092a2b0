#include "pipeline/plan.h"

#include "formats/result.h"
#include "pipeline/source.h"

ulm_status ulm_refuse_grid(const ulm_study *study, double bytes, ulm_error *err) {
    const int *size = study->imaging.grid.size;
    return ulm_refuse(err,
                      "the grid of %d x %d x %d voxels needs %.3g GB of memory a rank, over the "
                      "limit of %.3g (parallel.memory_gb): use more nodes, larger teams, a smaller "
                      "grid, a larger grid.step_mm or fewer clutter.ensemble_frames",
                      size[0], size[1], size[2], bytes / 1e9, study->memory_bytes / 1e9);
}

static double bytes_per_rank(const ulm_study *study, const ulm_blocks *blocks, int team_size) {
    const double program_bytes = 1e8;
    const ulm_beamform_needs needs = ulm_source_needs(study);
    const double voxel_bytes = (double)(needs.components * sizeof(float complex));
    const double held = (double)ulm_blocks_largest_share(blocks, team_size);
    const double outbox = team_size > 1 ? (double)ulm_box_voxels(blocks->whole) : 0;
    const double images = ULM_IMAGES * sizeof(float) * (double)ulm_box_voxels(blocks->whole);
    return program_bytes + images + needs.bytes + ulm_clutter_bytes(study->longest_ensemble) +
           voxel_bytes *
               (held * (double)study->longest_ensemble + outbox * (double)needs.batch_frames) +
           ulm_localize_bytes(&study->imaging, &study->config.localize, blocks,
                              ulm_divide_up(blocks->count, (size_t)team_size));
}

/* In ensembles' times on one rank. Volumes are made by frame and the rest is done by block. */
static double duration(const ulm_study *study, const ulm_blocks *blocks, int teams, int team_size) {
    const size_t groups = ulm_divide_up(study->longest_ensemble, ULM_LANE_FRAMES);
    const double by_frame = (double)ulm_divide_up(groups, (size_t)team_size) / (double)groups;
    const double by_block =
        (double)ulm_blocks_largest_share(blocks, team_size) / (double)ulm_box_voxels(blocks->whole);
    const double messages = team_size > 1 ? 1.1 : 1;
    return (double)ulm_divide_up(study->n_ensembles, (size_t)teams) * (by_frame + by_block) / 2 *
           messages;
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

ulm_status ulm_make_plan(MPI_Comm comm, const ulm_study *study, ulm_plan *plan, ulm_error *err) {

    const int ranks = ulm_ranks(comm), asked = MIN(study->config.team_size, ranks);
    int halo[3];
    ULM_TRY(check_clutter(study, err));
    ulm_localize_reach(&study->imaging, &study->config.localize, halo);
    *plan = (ulm_plan){.blocks = ulm_blocks_cut(&study->imaging.grid, halo)};
    const int most_teams = (int)MIN(study->n_ensembles, (size_t)(ranks / MAX(asked, 1)));
    double shortest = INFINITY, bytes = 0;
    for (int teams = most_teams; teams > 0 && (asked < 0 || teams == most_teams); teams--) {
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the loop ends before 0
        bytes = bytes_per_rank(study, &plan->blocks, ranks / teams);
        const double time = duration(study, &plan->blocks, teams, ranks / teams);
        if (bytes <= study->memory_bytes && time < shortest) {
            shortest = time;
            plan->teams = teams;
            plan->bytes_per_rank = bytes;
        }
    }
    return plan->teams > 0 ? ULM_OK : ulm_refuse_grid(study, bytes, err);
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

void ulm_tell_plan(const ulm_listener *listener, const ulm_plan *plan, int ranks) {
    ulm_say(listener, "plan: %d rank%s in %d team%s, %zu block%s, about %.2g GB a rank, %s kernels",
            ranks, plural((size_t)ranks), plan->teams, plural((size_t)plan->teams),
            plan->blocks.count, plural(plan->blocks.count), plan->bytes_per_rank / 1e9,
            ulm_best_kernels()->name);
}
