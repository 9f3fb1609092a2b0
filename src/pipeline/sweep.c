/* Freehand 2D frames to poses and a volume. Rank 0 does it all, faster than a scanner records. */
#include "pipeline/sweep.h"

#include "base/files.h"
#include "base/progress.h"
#include "pipeline/inputs.h"
#include "sweep/estimate.h"
#include "sweep/files.h"
#include "sweep/learned.h"

#include <string.h>

typedef struct {
    const ulm_sweep_config *config;
    double most_bytes;
    const ulm_listener *listener;
    const float *network; /* its parameters, or NULL */
    ulm_speckle_style style;
} job;

static bool same_pixels(const ulm_grid *a, const ulm_grid *b) {
    return memcmp(a->size, b->size, sizeof a->size) == 0 &&
           ulm_distance(a->step_m, b->step_m) < 1e-9 &&
           ulm_distance(a->origin_m, b->origin_m) < 1e-6;
}

static ulm_status learn_curve(const job *j, const ulm_sweep_frames *frames, const ulm_affine *poses,
                              ulm_curve_row **curve, ulm_error *err) {
    g_auto(ulm_speckle) speckle = {0};
    ULM_TRY(ulm_speckle_new(frames, j->style, &speckle, err));
    g_auto(ulm_links) links = ulm_links_new(&speckle);
    ulm_learned_judge(&links, 0, j->network);
    return ulm_curve_fit(&links, poses, frames->wavelength_m, curve, err);
}

static ulm_status calibrate(const job *j, const ulm_grid *image, ulm_curve_row **curve,
                            ulm_error *err) {
    const ulm_sweep_options *o = &j->config->options;
    g_auto(ulm_sweep_frames) frames = {0};
    g_auto(GStrv) paths = NULL;
    ULM_TRY(ulm_find_inputs(MPI_COMM_SELF, o->calibration_files, &paths, err));
    ULM_TRY(ulm_sweep_read(j->config, o->calibration_files, j->most_bytes, &frames, err));
    if (!same_pixels(image, &frames.grid))
        return ulm_refuse(err, "%s: its pixels differ from the sweep's", paths[0]);
    ulm_known_poses known = o->calibration_poses;
    if (!ulm_poses_are_known(&known) && !o->matrix_path)
        return ulm_refuse(err, "calibration.files needs calibration.poses or calibration.step_mm");
    known.path = ulm_poses_are_known(&known) ? known.path : paths;
    g_autofree ulm_affine *poses = g_new(ulm_affine, frames.count);
    ULM_TRY(ulm_sweep_known_poses(j->config, &known, frames.count, poses, err));
    return ulm_error_at(learn_curve(j, &frames, poses, curve, err), paths[0], err);
}

static void tell_curve(const job *j, const ulm_sweep_result *result) {
    g_autoptr(GString) list = g_string_new("");
    for (const ulm_curve_row *row = result->curve; row < result->curve + result->curve_rows; row++)
        if (!isnan(row->width_m))
            g_string_append_printf(list, "%s[%.1f, %.3f]", list->len ? ", " : "",
                                   row->depth_m * 1e3, row->width_m * 1e3);
    ulm_say(j->listener, "calibration.widths_mm: [%s]", list->str);
}

static ulm_status estimate(job j, const ulm_sweep_frames *frames, ulm_sweep_result *result,
                           ulm_error *err) {
    const ulm_sweep_options *o = &j.config->options;
    g_auto(ulm_weights) weights = {0};
    g_auto(ulm_imu_log) log = {0};
    g_auto(ulm_imu) imu = {0};
    g_auto(ulm_speckle) speckle = {0};
    if (o->imu_path) {
        ULM_TRY(ulm_imu_read(*o->imu_path, &log, err));
        ULM_TRY(
            ulm_error_at(ulm_imu_align(&log, &o->imu, frames->count, frames->rate_hz, &imu, err),
                         *o->imu_path, err));
    }
    if (o->method == ULM_SWEEP_NETWORK)
        ULM_TRY(ulm_weights_load(o->weights_path ? *o->weights_path : NULL, &ulm_sweep_model,
                                 &weights, err));
    j.network = weights.parameters;
    j.style = ulm_speckle_style_of(frames, o->scale);
    ulm_say(j.listener, "the pixels are %s, and are followed in bins of %d x %d",
            j.style.nepers > 0 ? "log-compressed" : "envelopes", j.style.bin[0], j.style.bin[1]);
    ULM_TRY(ulm_error_at(ulm_speckle_new(frames, j.style, &speckle, err), "input.files", err));
    result->curve_rows = speckle.n_rows;
    if (o->calibration_files) {
        ULM_TRY(calibrate(&j, &frames->grid, &result->curve, err));
        tell_curve(&j, result);
    } else {
        result->curve = ulm_curve_stated(&speckle, &o->widths_m, frames->wavelength_m);
    }
    g_auto(ulm_links) links = ulm_links_new(&speckle);
    ulm_learned_judge(&links, 0, j.network);
    const ulm_sweep_evidence evidence = {&links,
                                         result->curve,
                                         o->calibration_files ? 0.02 : 0.1,
                                         j.network,
                                         o->imu_path ? &imu : NULL,
                                         o->backwards,
                                         j.listener};
    return ulm_error_at(ulm_sweep_estimate(&evidence, result->poses, err), "the sweep", err);
}

static ulm_status check(const ulm_sweep_options *o, ulm_error *err) {
    if (ulm_poses_are_known(&o->poses))
        return ULM_OK;
    if (!o->calibration_files == !o->widths_m.count)
        return ulm_refuse(err, "speckle gives distances only in beam widths: give one of "
                               "calibration.files and calibration.widths_mm, or known poses in "
                               "poses.file or poses.step_mm");
    for (size_t i = 0; i < o->widths_m.count; i++)
        if (o->widths_m.values[2 * i + 1] < 1e-6)
            return ulm_refuse(err, "calibration.widths_mm has a width of 0");
    if (o->weights_path && o->method != ULM_SWEEP_NETWORK)
        return ulm_refuse(err, "path.weights needs path.method to be network");
    return ULM_OK;
}

static ulm_status write_all(const ulm_sweep_result *result, const char *folder, ulm_error *err) {
    g_autofree char *table = g_build_filename(folder, "poses.csv", NULL);
    g_autofree char *picture = g_build_filename(folder, "path", NULL);
    g_autofree char *nifti = g_build_filename(folder, "volume.nii.gz", NULL);
    g_autofree char *whole = g_build_filename(folder, "sweep.h5", NULL);
    ULM_TRY(ulm_make_folder(folder, err));
    ULM_TRY(ulm_poses_write(table, result->poses, result->frames, err));
    ULM_TRY(ulm_sweep_draw(picture, result, err));
    ULM_TRY(ulm_sweep_save_nifti(nifti, &result->volume, err));
    return ulm_sweep_save(whole, result, err);
}

static ulm_status check_outputs(const ulm_sweep_config *config, const char *folder,
                                ulm_error *err) {
    const ulm_sweep_options *o = &config->options;
    char **const inputs[] = {config->reading.files, o->calibration_files, o->poses.path,
                             o->calibration_poses.path};
    g_autofree char *whole = g_canonicalize_filename(folder, NULL);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(inputs); i++) {
        g_autofree char *path = g_build_filename(whole, i % 2 ? "poses.csv" : "sweep.h5", NULL);
        if (inputs[i / 2] && g_strv_contains((const char *const *)inputs[i / 2], path))
            return ulm_refuse(err, "%s: is an input; choose another folder for the output", path);
    }
    return ULM_OK;
}

static ulm_status run(job j, const char *folder, ulm_error *err) {
    const ulm_sweep_options *o = &j.config->options;
    const double start_s = ulm_seconds();
    g_auto(ulm_sweep_frames) frames = {0};
    ULM_TRY(check(o, err));
    ULM_TRY(check_outputs(j.config, folder, err));
    ULM_TRY(ulm_sweep_read(j.config, j.config->reading.files, j.most_bytes, &frames, err));
    j.most_bytes -= 6 * (double)ulm_sweep_pixels(&frames) * (double)frames.count;
    g_auto(ulm_sweep_result) result = {frames.grid, frames.count, g_new(ulm_affine, frames.count),
                                       .settings =
                                           ulm_params_text(ulm_sweep_table(), j.config, NULL)};
    if (ulm_poses_are_known(&o->poses))
        ULM_TRY(ulm_sweep_known_poses(j.config, &o->poses, frames.count, result.poses, err));
    else
        ULM_TRY(estimate(j, &frames, &result, err));
    ULM_TRY(
        ulm_sweep_compound(&frames, result.poses, o->volume, j.most_bytes, &result.volume, err));
    ULM_TRY(write_all(&result, folder, err));
    ulm_say(j.listener, "%zu frames along %.1f mm, at %.0f frames a second", frames.count,
            ulm_sweep_length(&frames.grid, result.poses, frames.count) * 1e3,
            (double)frames.count / (ulm_seconds() - start_s));
    ulm_say(j.listener, "wrote sweep.h5, volume.nii.gz, poses.csv and path.png in %s", folder);
    return ULM_OK;
}

ulm_status ulm_sweep(MPI_Comm comm, const ulm_settings *settings, const char *folder,
                     const ulm_listener *listener, ulm_error *err) {
    ULM_TRY(ulm_settings_expect(settings, ULM_SWEEP, err));
    if (ulm_rank(comm) > 0)
        return ulm_agree(comm, ULM_OK, err);
    const job j = {&settings->sweep, ulm_memory_limit(MPI_COMM_SELF, NAN), listener};
    return ulm_agree(comm, run(j, folder, err), err);
}
