/* A scene to a sweep, its IMU's log, a calibration sweep, the truth and a configuration. */
#include "base/files.h"
#include "base/progress.h"
#include "pipeline/sweep.h"
#include "sweep/phantom.h"

static ulm_status fill_frames(hid_t file, const void *context, ulm_error *err) {
    const ulm_sweep_frames *frames = context;
    const int *size = frames->grid.size;
    return ulm_h5_put(
        file, "frames", H5T_NATIVE_FLOAT,
        (ulm_h5_shape){3, {frames->count, (hsize_t)size[ULM_Z], (hsize_t)size[ULM_X]}},
        frames->pixels, err);
}

/* The names are those of the frames, their poses, and their truth or NULL. */
static ulm_status make(const ulm_sweep_scene *scene, uint64_t seed, const char *folder,
                       const char *const names[3], ulm_error *err) {
    g_auto(ulm_sweep_frames) frames = {0};
    g_auto(ulm_sweep_result) truth = {0};
    g_autofree char *frames_path = g_build_filename(folder, names[0], NULL);
    g_autofree char *poses_path = g_build_filename(folder, names[1], NULL);
    g_autofree char *truth_path = g_build_filename(folder, names[2], NULL);
    ulm_phantom_sweep(scene, seed, &frames, &truth);
    ULM_TRY(ulm_h5_save(frames_path, fill_frames, &frames, err));
    ULM_TRY(ulm_poses_write(poses_path, truth.poses, truth.frames, err));
    return names[2] ? ulm_sweep_save(truth_path, &truth, err) : ULM_OK;
}

ulm_status ulm_simulate_sweep(const ulm_scene *whole, const char *folder,
                              const ulm_listener *listener, ulm_error *err) {
    const ulm_sweep_scene *scene = &whole->sweep, plain = ulm_calibration_scene(scene);
    const uint64_t seed = (uint64_t)whole->seed;
    ULM_TRY(ulm_sweep_scene_check(scene, ulm_memory_limit(MPI_COMM_SELF, NAN), err));
    ULM_TRY(ulm_make_folder(folder, err));
    ULM_TRY(make(scene, seed, folder, (const char *[]){"frames.h5", "truth.csv", "truth.h5"}, err));
    ULM_TRY(make(&plain, ~seed, folder, (const char *[]){"calibration.h5", "calibration.csv", NULL},
                 err));
    g_auto(ulm_imu_log) log = ulm_hand_imu(scene, seed);
    g_autofree char *log_path = g_build_filename(folder, "imu.csv", NULL);
    g_autofree char *config_path = g_build_filename(folder, "config.yaml", NULL);
    g_autofree char *config =
        g_strdup_printf("input:\n  files: frames.h5\n  frame_rate_hz: %.9g\n  wavelength_mm: %.9g\n"
                        "  voxel_mm: %.9g\n  origin_mm: [%.9g, 0, 0]\n"
                        "calibration: {files: calibration.h5, poses: calibration.csv}\n"
                        "imu: {file: imu.csv}\n",
                        scene->rate_hz, scene->wavelength_m * 1e3, scene->pixel_m * 1e3,
                        ulm_sweep_scene_grid(scene).origin_m[ULM_X] * 1e3);
    ULM_TRY(ulm_imu_write(log_path, &log, err));
    ULM_TRY(ulm_write_text(config_path, config, err));
    ulm_say(listener, "wrote frames.h5, imu.csv, a calibration, truth.h5 and config.yaml in %s",
            folder);
    return ULM_OK;
}
