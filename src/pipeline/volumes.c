#include "pipeline/volumes.h"

#include "base/files.h"
#include "pipeline/source.h"

static ulm_status check(const ulm_study *study, const char *path, ulm_error *err) {
    if (!study->first.has_channels)
        return ulm_refuse(err, "%s: holds volumes, which are beamformed already", study->paths[0]);
    if (ulm_source_needs(study).components > 1)
        return ulm_refuse(err, "%s needs the clutter filter, so only 'run' applies it",
                          study->config.beamform.compounding.kind == ULM_COHERENT
                              ? "beamform.max_axial_speed_mm_s"
                              : "this beamform.compounding");
    for (char **name = study->paths; *name; name++)
        if (ulm_is_same_file(*name, path))
            return ulm_refuse(err, "%s: is an input; choose another name for the volumes", path);
    return ULM_OK;
}

ulm_status ulm_study_for_volumes(MPI_Comm comm, ulm_config config, const char *path,
                                 ulm_study *study, ulm_error *err) {
    ULM_TRY(ulm_expect_whole_study(&config, err));
    if (isnan(config.beamform.compounding.axial_speed_m_s))
        config.beamform.compounding.axial_speed_m_s = 0;
    ULM_TRY(ulm_study_open(comm, &config, study, err));
    ULM_TRY(ulm_agree(comm, check(study, path, err), err));
    g_autofree char *folder = g_path_get_dirname(path);
    return ulm_make_shared_folder(comm, folder, err);
}

ulm_status ulm_create_study_volumes(MPI_Comm comm, const ulm_study *study, const char *more_keys,
                                    bool uncertain, const char *path, ulm_frames_file *file,
                                    ulm_error *err) {
    g_autoptr(GArray) pauses = ULM_ARRAY(double);
    for (size_t e = 1; e < study->n_ensembles; e++)
        if (!study->ensembles[e - 1].continued)
            g_array_append_vals(
                pauses,
                (double[]){(double)study->ensembles[e].first_frame, study->ensembles[e].pause_s},
                2);
    const char *const keys[] = {"input.", "probe.", "grid.", "beamform.", more_keys, NULL};
    g_autofree char *settings = ulm_params_text(&ulm_config_table, &study->config, keys);
    const ulm_volumes_header header = {study->imaging.grid,
                                       study->frames,
                                       study->config.input.frame_rate_hz,
                                       study->imaging.wavelength_m,
                                       settings,
                                       ULM_ITEMS(pauses, double),
                                       pauses->len / 2,
                                       uncertain};
    return ulm_volumes_create(comm, path, &header, file, err);
}
