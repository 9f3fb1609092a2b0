#include "pipeline/ensemble.h"

#include "analysis/images.h"
#include "base/memory.h"
#include "clutter/gpu_clutter.h"
#include "compound/compound.h"
#include "gpu/gpu.h"
#include "refit/refit.h"

ulm_workbench ulm_workbench_new(const ulm_study *study, const ulm_plan *plan, MPI_Comm team,
                                ulm_timer *timer) {
    return (ulm_workbench){ulm_source_new(study, timer),
                           team,
                           plan,
                           .screen = ulm_screen_new(ulm_study_channels(study)),
                           .registration = {ULM_ARRAY(ulm_pose)},
                           .findings = {ULM_ARRAY(ulm_point), ULM_ARRAY(ulm_frame_motion), 0,
                                        g_new(double, study->longest_ensemble)}};
}

void ulm_workbench_clear(ulm_workbench *bench) {
    g_free(bench->screen);
    ulm_transmit_errors_clear(&bench->transmit_errors);
    g_free(bench->reference);
    g_array_unref(bench->registration.poses);
    g_array_unref(bench->findings.points);
    g_array_unref(bench->findings.motion);
    g_free(bench->findings.singular_values);
    for (size_t i = 0; i < ULM_IMAGES; i++)
        g_free(bench->findings.images[i]);
    ulm_tissue_clear(&bench->tissue);
    ulm_field_clear(&bench->field);
    ulm_source_clear(&bench->source);
}

static void report(const ulm_workbench *bench, double share) {
    if (bench->beat)
        bench->beat(bench->context, share);
}

static ulm_status make_frames(void *context, ulm_frames batch, const ulm_volumes *targets,
                              size_t n_targets, ulm_error *err) {
    ulm_workbench *bench = context;
    const ulm_ensemble *ensemble = &bench->source.study->ensembles[bench->in_hand];
    ulm_lap(bench->source.timer, ULM_STAGE_EXCHANGE);
    ULM_TRY(ulm_source_fill(&bench->source, ensemble, batch.first, targets, n_targets, err));
    report(bench, 0.7 * (double)(batch.first + batch.count) / (double)ensemble->frames);
    return ULM_OK;
}

static void take_image(ulm_workbench *bench, size_t image, size_t frames) {
    g_clear_pointer(&bench->findings.images[image], g_free);
    if (bench->source.study->ensembles[bench->in_hand].pictured)
        bench->findings.images[image] = ulm_mean_power_image(&bench->field, frames);
    ulm_lap(bench->source.timer, ULM_STAGE_MAP);
}

static ulm_status make_field(ulm_workbench *bench, size_t components, ulm_error *err) {
    const ulm_study *study = bench->source.study;
    const ulm_blocks *blocks = &bench->plan->blocks;
    const size_t bytes = (size_t)bench->plan->scratch_bytes;
    ulm_scratch *scratch = NULL;
    const ulm_status opened = ulm_agree(
        bench->team, bytes ? ulm_scratch_open(study->scratch_folder, bytes, &scratch, err) : ULM_OK,
        err);
    if (opened != ULM_OK) {
        g_clear_pointer(&scratch, ulm_scratch_free);
        return opened;
    }
    bench->field = ulm_field_new(bench->team, blocks, study->longest_ensemble, components, scratch);
    if (!bench->source.has_gpu)
        return ULM_OK;
    const double working = ulm_gpu_clutter_bytes(study->longest_ensemble) +
                           ulm_localize_bytes(&study->imaging, &study->config.localize, blocks,
                                              ulm_ranks(bench->team));
    ulm_field_reserve_gpu(&bench->field, study->longest_ensemble,
                          0.9 * bench->source.gpu_bytes - working);
    return ULM_OK;
}

/* Waits for the team's GPUs. Nothing that they made may be kept before this has succeeded. */
static ulm_status check_gpus(const ulm_workbench *bench, ulm_error *err) {
    return bench->source.has_gpu ? ulm_agree(bench->team, ulm_gpu_status(err), err) : ULM_OK;
}

static void use_screen(ulm_workbench *bench, const ulm_screen *screen) {
    const ulm_study *study = bench->source.study;
    if (ulm_screens_act_alike(bench->screen, screen))
        return;
    g_free(bench->screen);
    bench->screen = ulm_screen_copy(screen);
    ulm_source_set_screen(&bench->source, screen);
    ulm_transmit_errors_clear(&bench->transmit_errors);
    bench->transmit_errors = ulm_transmit_errors_new(
        &study->first.acquisition, study->beamforming.options.f_number, screen, &study->imaging);
    g_clear_pointer(&bench->reference, g_free);
    ulm_lap(bench->source.timer, ULM_STAGE_CALIBRATE);
}

/* The factors of a product are each blurred along some axis, so registration takes their sum. */
static bool has_factors(const ulm_study *study) {
    return study->first.has_channels && study->config.beamform.compounding.kind != ULM_COHERENT;
}

/* Each rank makes its own, which is quicker than a frame's share of any ensemble's work. */
static ulm_status make_reference(ulm_workbench *bench, size_t components, ulm_error *err) {
    const ulm_study *study = bench->source.study;
    ulm_volumes frame = {NULL, ulm_grid_box(&study->imaging.grid), 1, components};
    const size_t key = ulm_key_frame(study->ensembles->frames, study->config.input.frame_rate_hz);
    frame.iq = ULM_BUFFER(float complex, ulm_frame_stride(&frame));
    const ulm_status status = ulm_agree(
        bench->team, ulm_source_fill(&bench->source, study->ensembles, key, &frame, 1, err), err);
    if (status == ULM_OK) {
        bench->reference = ULM_BUFFER(float complex, ulm_box_voxels(frame.box));
        ulm_add_components(&frame, 0, has_factors(study) ? components : 1, bench->reference);
    }
    g_free(frame.iq);
    return status;
}

/* Without it, registration would follow the bubbles. */
static bool tissue_dominates(const ulm_workbench *bench) {
    double tissue = 0, rest = 0;
    for (size_t k = 0; k < bench->field.frames; k++)
        *(k < bench->tissue.count ? &tissue : &rest) +=
            ulm_square(bench->findings.singular_values[k]);
    return tissue > 10 * rest;
}

static void follow_tissue(ulm_workbench *bench) {
    const ulm_study *study = bench->source.study;
    ulm_field *field = &bench->field;
    if (has_factors(study))
        ulm_field_move(field, false, true);
    ulm_register(field, has_factors(study), &study->imaging, study->config.input.frame_rate_hz,
                 bench->in_hand > 0 ? bench->reference : NULL,
                 ulm_warp_kind_for(study->config.motion.method), &bench->registration);
    ulm_lap(bench->source.timer, ULM_STAGE_MOTION);
}

static ulm_status filter(ulm_workbench *bench, ulm_error *err) {
    const ulm_study *study = bench->source.study;
    ulm_clutter_options options = study->config.clutter;
    options.frame_rate_hz = study->config.input.frame_rate_hz;
    options.imaging = &study->imaging;
    ULM_TRY(ulm_error_at(ulm_clutter_filter(&bench->field, &options, &bench->tissue,
                                            bench->findings.singular_values, err),
                         study->paths[study->ensembles[bench->in_hand].file], err));
    bench->findings.clutter_rank = bench->tissue.count;
    if (!tissue_dominates(bench))
        g_array_set_size(bench->registration.poses, 0);
    return ULM_OK;
}

ulm_status ulm_load_and_filter(ulm_workbench *bench, size_t ensemble, const ulm_screen *screen,
                               ulm_error *err) {
    const ulm_study *study = bench->source.study;
    const ulm_beamform_needs needs = ulm_source_needs(study);
    ulm_field *field = &bench->field;
    if (!field->held)
        ULM_TRY(make_field(bench, needs.components, err));
    use_screen(bench, screen);
    if (ensemble > 0 && !bench->reference && ulm_follows_tissue(study->config.motion.method))
        ULM_TRY(make_reference(bench, needs.components, err));
    bench->in_hand = ensemble;
    ulm_field_move(field, ulm_source_fills_gpu(&bench->source), false);
    ULM_TRY(ulm_field_fill(field, study->ensembles[ensemble].frames, needs.batch_frames,
                           make_frames, bench, err));
    ulm_field_move(field, true, true);
    ulm_lap(bench->source.timer, ULM_STAGE_EXCHANGE);
    ULM_TRY(check_gpus(bench, err));
    ulm_lap(bench->source.timer, ULM_STAGE_BEAMFORM);
    take_image(bench, ULM_B_MODE, ULM_LANE_FRAMES);
    if (ulm_follows_tissue(study->config.motion.method))
        follow_tissue(bench);
    ULM_TRY(filter(bench, err));
    if (needs.components > 1)
        ulm_field_move(field, false, true);
    ULM_TRY(check_gpus(bench, err));
    ulm_lap(bench->source.timer, ULM_STAGE_CLUTTER);
    if (needs.components > 1) {
        g_auto(ulm_compounding) compounding =
            ulm_compounding_new(&study->first.acquisition, &study->config.beamform.compounding);
        ulm_compound(field, &compounding, &study->imaging, study->first.frame_rate_hz);
        ulm_lap(bench->source.timer, ULM_STAGE_BEAMFORM);
    }
    take_image(bench, ULM_POWER_DOPPLER, field->frames);
    return ULM_OK;
}

static void report_localization(void *context, double fraction) {
    report(context, 0.8 + 0.2 * fraction);
}

ulm_status ulm_localize_in_hand(ulm_workbench *bench, const ulm_survey *survey, ulm_error *err) {
    GArray *points = g_array_set_size(bench->findings.points, 0);
    const ulm_study *study = bench->source.study;
    g_auto(ulm_finder) finder = {0};
    g_autoptr(GArray) spots = ULM_ARRAY(ulm_spot);
    ulm_finder_start(&finder, &bench->field, &survey->calibration, &study->config.localize);
    finder.beat = report_localization;
    finder.context = bench;
    finder.listener = g_steal_pointer(&bench->listener);
    finder.whitener.keeps_frames = study->config.localize.refit && !bench->source.has_gpu;
    ulm_find_spots(&finder, &study->weights, spots);
    if (study->config.localize.refit) {
        ulm_field_move(&bench->field, false, true);
        ulm_refit(&finder, &bench->tissue, study->config.input.frame_rate_hz, spots, points);
    } else {
        ulm_spots_to_points(&study->imaging, spots, points);
    }
    ulm_gather(bench->team, points);
    ulm_undo_transmit_errors(&bench->transmit_errors, points);
    if (study->config.motion.method == ULM_MOTION_VESSELS) {
        g_array_sort(points, ulm_point_order); /* or the ranks would decide which are tried */
        ulm_register_vessels(survey->vessels, points, study->imaging.wavelength_m,
                             &bench->registration);
    }
    ulm_correct_motion(&bench->registration, &study->imaging, &study->config.motion, points,
                       g_array_set_size(bench->findings.motion, (guint)bench->field.frames));
    g_array_sort(points, ulm_point_order);
    ulm_lap(bench->source.timer, ULM_STAGE_LOCALIZE);
    return check_gpus(bench, err);
}
