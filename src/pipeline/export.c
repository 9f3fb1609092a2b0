#include "base/files.h"
#include "pipeline/config.h"

ulm_status ulm_export(const char *result_path, const char *format, const ulm_settings *settings,
                      const char *folder, const ulm_listener *listener, ulm_error *err) {
    ULM_TRY(ulm_settings_expect(settings, ULM_EXPORT, err));
    ulm_exporter *write = ulm_exporter_named(format);
    if (!write)
        return ulm_refuse(err, "--format is '%s': choose among nifti, vtk, tck, mat and csv",
                          format);
    g_autofree char *path = ulm_result_path(result_path);
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ULM_TRY(ulm_result_open(path, &file, err));
    if (!ulm_h5_has(file, "tracks/position") || !ulm_h5_has(file, "maps/density"))
        return ulm_refuse(err, "%s: is not a result of 'vasculum run'", path);
    ULM_TRY(ulm_make_folder(folder, err));
    return write(&(ulm_export_job){file, settings->export, folder, listener}, err);
}
