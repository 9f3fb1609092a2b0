/* A scene to a recording, its truth and a configuration. Ranks take frames in turn. */
#include "base/files.h"
#include "base/memory.h"
#include "base/progress.h"
#include "formats/truth.h"
#include "formats/uff_write.h"
#include "pipeline/plan.h"
#include "pipeline/sweep.h"
#include "simulate/flow.h"
#include "simulate/simulator.h"
#include "simulate/tree.h"

/* Or a user would look for the fault in `run`. */
static void describe_pulses(const ulm_simulator *simulator, const ulm_listener *listener) {
    const ulm_scene *scene = simulator->scanner->scene;
    if (scene->pulses.count > 1 && scene->pressure_pa == 0)
        ulm_say(listener, "pulses: at a pressure of 0 bubbles are linear, so firing weights that "
                          "cancel the tissue cancel them too");
    else if (scene->pulses.count > 1)
        ulm_say(listener,
                "pulses: firing weights that cancel the tissue leave at most %.0f dB of the "
                "bubbles' echo; lower noise_db by as much to find them",
                ulm_nonlinear_echo_db(simulator));
}

static ulm_status write_frames(const ulm_scanner *scanner, const GArray *truth,
                               const ulm_frames_file *file, const ulm_listener *listener,
                               ulm_error *err) {
    const ulm_progress progress = ulm_progress_begin(listener, "simulating");
    const size_t frames = (size_t)scanner->scene->frames;
    g_auto(ulm_simulator) simulator = ulm_simulator_new(scanner, truth);
    describe_pulses(&simulator, listener);
    g_autofree float complex *samples =
        ULM_BUFFER(float complex, ulm_frame_samples(&scanner->acquisition));
    for (size_t f = (size_t)ulm_rank(file->comm); f < frames; f += (size_t)ulm_ranks(file->comm)) {
        ulm_simulate_frame(&simulator, f, samples);
        ULM_TRY(ulm_uff_write(file, &scanner->acquisition, f, samples, err));
        ulm_progress_report(&progress, (double)f / (double)frames);
    }
    ulm_progress_report(&progress, 1);
    return ULM_OK;
}

static ulm_status write_companions(const ulm_truth *truth, const char *folder, ulm_error *err) {
    g_autofree char *truth_path = g_build_filename(folder, "truth.h5", NULL);
    g_autofree char *config_path = g_build_filename(folder, "config.yaml", NULL);
    ULM_TRY(ulm_truth_save(truth_path, truth, err));
    const double(*region_m)[2] = truth->region_m;
    g_autofree char *config = g_strdup_printf(
        "input: {files: channels.uff, frame_rate_hz: %.10g}\n"
        "grid:\n  x_mm: [%.9g, %.9g]\n  y_mm: [%.9g, %.9g]\n  z_mm: [%.9g, %.9g]\n  step_mm: "
        "%.9g\n",
        truth->frame_rate_hz, region_m[0][0] * 1e3, region_m[0][1] * 1e3, region_m[1][0] * 1e3,
        region_m[1][1] * 1e3, region_m[2][0] * 1e3, region_m[2][1] * 1e3, truth->step_m * 1e3);
    return ulm_write_text(config_path, config, err);
}

static ulm_status check_size(MPI_Comm comm, const ulm_scanner *scanner, ulm_error *err) {
    const ulm_acquisition *a = &scanner->acquisition;
    const ulm_scene *scene = scanner->scene;
    const double limit = ulm_memory_limit(comm, NAN);
    const double bytes =
        (ULM_TISSUE_POSES + 2.0) * (double)ulm_frame_samples(a) * sizeof(float complex) +
        3 * (scene->bubbles + scene->outside_bubbles) * scene->frames * sizeof(ulm_truth_row);
    if (a->n_waves > ULM_MOST_WAVES || a->n_samples > ULM_MOST_SAMPLES || bytes > limit)
        return ulm_refuse(err,
                          "the scene has %zu firings of %zu samples and needs %.3g GB of memory a "
                          "rank; the limits are %d, %d and %.3g",
                          a->n_waves, a->n_samples, bytes / 1e9, ULM_MOST_WAVES, ULM_MOST_SAMPLES,
                          limit / 1e9);
    return ULM_OK;
}

static ulm_status create_file(MPI_Comm comm, const char *path, const ulm_scanner *scanner,
                              ulm_frames_file *file, ulm_error *err) {
    const double sound_speed_m_s = scanner->scene->stated_sound_speed_m_s;
    ulm_acquisition stated = scanner->acquisition;
    g_autofree ulm_wave *waves = stated.waves =
        g_memdup2(stated.waves, stated.n_waves * sizeof *waves);
    for (size_t w = 0; w < stated.n_waves && !isnan(sound_speed_m_s); w++)
        stated.sound_speed_m_s = waves[w].sound_speed_m_s = sound_speed_m_s;
    return ulm_uff_create(comm, path, &stated, (size_t)scanner->scene->frames, file, err);
}

ulm_status ulm_simulate(MPI_Comm comm, const ulm_settings *settings, const char *folder,
                        const ulm_listener *listener, ulm_error *err) {
    listener = ulm_listener_of(comm, listener);
    ULM_TRY(ulm_settings_expect(settings, ULM_SCENE, err));
    const ulm_scene *scene = &settings->scene;
    if (scene->sweep.course != ULM_NO_SWEEP)
        return ulm_agree(
            comm, ulm_rank(comm) == 0 ? ulm_simulate_sweep(scene, folder, listener, err) : ULM_OK,
            err);
    ULM_TRY(ulm_scene_check(scene, err));
    g_auto(ulm_scanner) scanner = ulm_scanner_new(scene);
    ULM_TRY(check_size(comm, &scanner, err));

    const double wavelength_m = ulm_wavelength(&scanner.acquisition);
    g_auto(ulm_truth) truth = {.rows = scene->tree_path ? ULM_ARRAY(ulm_truth_row)
                                                        : ulm_simulate_flow(scene),
                               .wavelength_m = wavelength_m,
                               .frame_rate_hz = scene->frame_rate_hz,
                               .step_m = isnan(scene->step_m) ? wavelength_m / 2 : scene->step_m,
                               .frames = scene->frames,
                               scene->wires_m,
                               scene->cysts_m};
    memcpy(truth.region_m, scene->region_m, sizeof truth.region_m);
    if (scene->tree_path)
        ULM_TRY(ulm_agree(comm, ulm_simulate_tree(scene, truth.rows, err), err));
    ULM_TRY(ulm_make_shared_folder(comm, folder, err));
    g_autofree char *path = g_build_filename(folder, "channels.uff", NULL);
    ulm_frames_file file;
    ulm_status status = create_file(comm, path, &scanner, &file, err);
    if (status == ULM_OK)
        status = write_frames(&scanner, truth.rows, &file, listener, err);
    ULM_TRY(ulm_frames_file_close(&file, status, err));
    ULM_TRY(
        ulm_agree(comm, ulm_rank(comm) == 0 ? write_companions(&truth, folder, err) : ULM_OK, err));
    ulm_say(listener, "wrote channels.uff, truth.h5 and config.yaml in %s", folder);
    return ULM_OK;
}
