/* A sweep's keys, frames and known poses. */
#include "base/files.h"
#include "base/memory.h"
#include "pipeline/inputs.h"
#include "pipeline/source.h"
#include "pipeline/sweep.h"

static void *make_table(void *unused) {
    static ulm_param_table table = {.size = sizeof(ulm_sweep_config)};
    const char *const shared =
        "^(input|probe|grid|beamform)\\.(?!continuous|firing_rate|max_axial)";
    GArray *rows = ULM_ARRAY(ulm_param);
    (void)unused;
    for (size_t i = 0; i < ulm_config_table.n_params; i++)
        if (g_regex_match_simple(shared, ulm_config_table.params[i].key, 0, 0))
            g_array_append_val(rows, ulm_config_table.params[i]);
    for (size_t i = 0; i < ulm_sweep_options_table.n_params; i++) {
        ulm_param row = ulm_sweep_options_table.params[i];
        row.offset += offsetof(ulm_sweep_config, options);
        g_array_append_val(rows, row);
    }
    table.n_params = rows->len;
    table.params = (ulm_param *)g_array_free(rows, false);
    return &table;
}

const ulm_param_table *ulm_sweep_table(void) {
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, make_table, NULL);
}

/* The TUS-REC challenge's files say nothing of themselves. Its pixels count from 1. */
static ulm_status state_layout(const ulm_sweep_options *options, const char *path,
                               ulm_stated *stated, ulm_error *err) {
    static char *variables[] = {"frames", NULL}, *axes[] = {"frame", "z", "x", NULL};
    g_auto(ulm_container) file = {0};
    ULM_TRY(ulm_container_open(path, &file, err));
    if (file.kind == ULM_HDF5 && !stated->variables &&
        ulm_h5_shape_of(file.file, "frames").rank == 3) {
        stated->variables = variables;
        stated->axes = stated->axes ? stated->axes : axes;
    }
    if (!options->matrix_path)
        return ULM_OK;
    if (!isnan(stated->voxel_m[0]) || !isnan(stated->origin_m[0]))
        return ulm_refuse(err, "input.calibration_matrix gives the pixels' size and place: leave "
                               "out input.voxel_mm and input.origin_mm");
    double pixel_m[2];
    ulm_affine to_tool;
    ULM_TRY(ulm_tool_calibration_read(*options->matrix_path, pixel_m, &to_tool, err));
    ULM_EACH_AXIS (k) {
        stated->voxel_m[k] = pixel_m[k / 2];
        stated->origin_m[k] = k == ULM_Y ? 0 : pixel_m[k / 2];
    }
    return ULM_OK;
}

/* A study insists on a frame rate and a wavelength, which a sweep can do without. */
static ulm_status excuse_needs(const char *path, ulm_stated *stated, ulm_sweep_frames *frames,
                               ulm_error *err) {
    g_auto(ulm_recording) recording = {0};
    ULM_TRY(ulm_recording_open(path, stated, &recording, err));
    frames->rate_hz = recording.frame_rate_hz;
    frames->wavelength_m = recording.wavelength_m;
    if (isnan(frames->rate_hz))
        stated->frame_rate_hz = 1;
    if (isnan(frames->wavelength_m) && !recording.has_channels && !recording.grid_in_wavelengths &&
        isnan(stated->center_frequency_hz) && isnan(stated->wavelength_m))
        stated->wavelength_m = 1e-3;
    return ULM_OK;
}

static ulm_status read_study(const ulm_study *study, ulm_sweep_frames *frames, ulm_error *err) {
    const size_t pixels = ulm_sweep_pixels(frames), most = ulm_source_needs(study).batch_frames;
    const bool is_real =
        !study->first.has_channels && !ulm_layout_is_complex(ulm_layout_of(&study->first, 0));
    ulm_timer timer = ulm_timer_start();
    g_auto(ulm_source) source = ulm_source_new(study, &timer);
    g_autofree float complex *iq = ULM_BUFFER(float complex, most *pixels);
    float *to = frames->pixels = ULM_BUFFER(float, pixels * frames->count);
    for (const ulm_ensemble *e = study->ensembles; e < study->ensembles + study->n_ensembles; e++)
        for (size_t first = 0; first < e->frames; first += most) {
            const ulm_volumes batch = {iq, ulm_grid_box(&frames->grid),
                                       MIN(most, e->frames - first), 1};
            ULM_TRY(ulm_source_fill(&source, e, first, &batch, 1, err));
            for (size_t i = 0; i < batch.frames * pixels; i++)
                *to++ = is_real ? crealf(iq[i]) : cabsf(iq[i]);
        }
    ulm_sweep_find_live(frames);
    return ULM_OK;
}

ulm_status ulm_sweep_read(const ulm_sweep_config *sweep, char **files, double most_bytes,
                          ulm_sweep_frames *frames, ulm_error *err) {
    ulm_config config = {0}; /* its presets own nothing */
    g_auto(GStrv) paths = NULL;
    ULM_TRY(ulm_params_load(&ulm_config_table, NULL, NULL, &config, err));
    if (!files)
        return ulm_refuse(err, "input.files is missing");
    ulm_stated input = sweep->reading.input;
    ulm_beamform_options beamform = sweep->reading.beamform;
    input.firing_rate_hz = NAN;
    beamform.compounding.axial_speed_m_s = 0;
    ULM_TRY(ulm_find_inputs(MPI_COMM_SELF, files, &paths, err));
    ULM_TRY(state_layout(&sweep->options, paths[0], &input, err));
    ULM_TRY(excuse_needs(paths[0], &input, frames, err));
    config.files = files;
    config.input = input;
    config.grid = sweep->reading.grid;
    config.beamform = beamform;
    g_auto(ulm_study) study = {0};
    ULM_TRY(ulm_study_open(MPI_COMM_SELF, &config, &study, err));
    frames->grid = study.imaging.grid;
    frames->grid.origin_m[ULM_Y] = 0;
    frames->count = study.frames;
    const int *size = frames->grid.size;
    if (size[ULM_Y] > 1 || size[ULM_X] < 2 || size[ULM_Z] < 2 || study.frames < 2)
        return ulm_refuse(err,
                          "%s: it has %zu frames of %d x %d x %d voxels, but a sweep is several "
                          "images in x and z",
                          paths[0], study.frames, size[0], size[1], size[2]);
    const ulm_beamform_needs needs = ulm_source_needs(&study);
    if (needs.components > 1)
        return ulm_refuse(err, "only 'run' applies this beamform.compounding");
    const double bytes = needs.bytes + 8 * (double)ulm_sweep_pixels(frames) * (double)study.frames;
    if (bytes > most_bytes)
        return ulm_refuse(err, "%s: its %zu frames need %.3g GB of memory, but there are %.3g",
                          paths[0], study.frames, bytes / 1e9, most_bytes / 1e9);
    return read_study(&study, frames, err);
}

ulm_status ulm_sweep_known_poses(const ulm_sweep_config *config, const ulm_known_poses *known,
                                 size_t frames, ulm_affine *poses, ulm_error *err) {
    char **matrix_path = config->options.matrix_path;
    double pixel_m[2];
    ulm_affine to_tool;
    if (known->path && !isnan(known->step_m))
        return ulm_refuse(err, "%s: give these poses or a step_mm, not both", *known->path);
    for (size_t f = 0; f < frames && !known->path; f++)
        poses[f] = ulm_rigid_of_twist((double[6]){[ULM_Y] = known->step_m * (double)f});
    if (!known->path)
        return ULM_OK;
    if (matrix_path)
        ULM_TRY(ulm_tool_calibration_read(*matrix_path, pixel_m, &to_tool, err));
    return ulm_poses_read(*known->path, matrix_path ? &to_tool : NULL, frames, poses, err);
}
