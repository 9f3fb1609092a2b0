/* The lessons of the sweeps' estimator: from the user's tracked sweeps, or else simulated. */
#include "pipeline/inputs.h"
#include "pipeline/sweep.h"
#include "sweep/learned.h"
#include "sweep/lessons.h"

static ulm_status add_tracked(const ulm_sweep_config *config, const float *network, GArray *lessons,
                              ulm_error *err) {
    g_auto(ulm_sweep_frames) frames = {0};
    g_auto(ulm_speckle) speckle = {0};
    g_autofree ulm_curve_row *curve = NULL;
    if (!ulm_poses_are_known(&config->options.poses))
        return ulm_refuse(err, "training needs its poses.file or poses.step_mm");
    ULM_TRY(ulm_sweep_read(config, config->reading.files, ulm_memory_limit(MPI_COMM_SELF, NAN),
                           &frames, err));
    g_autofree ulm_affine *poses = g_new(ulm_affine, frames.count);
    ULM_TRY(ulm_sweep_known_poses(config, &config->options.poses, frames.count, poses, err));
    ULM_TRY(ulm_speckle_new(&frames, ulm_speckle_style_of(&frames, config->options.scale), &speckle,
                            err));
    g_auto(ulm_links) links = ulm_links_new(&speckle);
    ulm_learned_judge(&links, 0, network);
    ULM_TRY(ulm_curve_fit(&links, poses, frames.wavelength_m, &curve, err));
    ulm_lessons_add(lessons, &links, curve, poses);
    return ULM_OK;
}

ulm_status ulm_sweep_lessons(const ulm_training *training, const float *network, GArray *lessons,
                             ulm_error *err) {
    g_auto(GStrv) paths = NULL;
    if (!training->sweeps) {
        ulm_lessons_simulate(lessons, (uint64_t)training->seed,
                             CLAMP(training->steps / 30, 2, 400));
        return ULM_OK;
    }
    ULM_TRY(ulm_find_inputs(MPI_COMM_SELF, training->sweeps, &paths, err));
    for (char **path = paths; *path; path++) {
        ulm_settings *settings = NULL;
        ULM_TRY(ulm_settings_load(MPI_COMM_SELF, ULM_SWEEP, *path, NULL, &settings, err));
        const ulm_status status = add_tracked(&settings->sweep, network, lessons, err);
        ulm_settings_free(settings);
        ULM_TRY(ulm_error_at(status, *path, err));
    }
    return ULM_OK;
}
