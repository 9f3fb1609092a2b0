#include "pipeline/score_image.h"

#include "analysis/sharpness.h"
#include "base/json.h"
#include "base/memory.h"
#include "pipeline/inputs.h"
#include "readers/recording.h"

enum { MOST_NUMBERS = 1 << 16 };

static ulm_status read_envelope(const char *path, ulm_imaging *imaging, float **envelope,
                                ulm_error *err) {
    g_auto(ulm_recording) recording = {0};
    ULM_TRY(ulm_open_unstated(path, &recording, err));
    if (recording.has_channels || !(recording.wavelength_m > 0))
        return ulm_refuse(err, "%s: is not volumes from 'beamform' or 'restore'", path);
    *imaging = (ulm_imaging){recording.grid, recording.wavelength_m};
    const size_t voxels = ulm_box_voxels(ulm_grid_box(&recording.grid));
    g_autofree float complex *iq = ULM_BUFFER(float complex, voxels);
    ULM_TRY(ulm_error_at(
        ulm_recording_read_volumes(&recording, 0,
                                   &(ulm_volumes){iq, ulm_grid_box(&recording.grid), 1, 1}, err),
        path, err));
    *envelope = g_new(float, voxels);
    for (size_t v = 0; v < voxels; v++)
        (*envelope)[v] = cabsf(iq[v]);
    return ULM_OK;
}

static ulm_status read_targets(const char *path, ulm_rows *wires, ulm_rows *cysts, ulm_error *err) {
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    ULM_TRY(ulm_h5_open(path, &file, err));
    if (ulm_h5_has(file, "wires"))
        ULM_TRY(ulm_error_at(ulm_h5_read_all(file, "wires", MOST_NUMBERS, wires, err), path, err));
    if (ulm_h5_has(file, "cysts"))
        ULM_TRY(ulm_error_at(ulm_h5_read_all(file, "cysts", MOST_NUMBERS, cysts, err), path, err));
    if (wires->count + cysts->count == 0 || wires->count % 3 || cysts->count % 4)
        return ulm_refuse(err, "%s: volumes are scored against /wires, (n, 3), or /cysts, (n, 4)",
                          path);
    return ULM_OK;
}

/* Each figure's mean comes first, and then its list. */
static void put_figure(json_t *group, const char *name, const double *values, size_t stride,
                       size_t count, double unit) {
    g_autofree char *each = g_strconcat("each_", name, NULL);
    double sum = 0, known = 0;
    for (size_t i = 0; i < count; i++) {
        sum += isfinite(values[i * stride]) ? values[i * stride] * unit : 0;
        known += isfinite(values[i * stride]) ? 1 : 0;
    }
    if (known > 0)
        ulm_json_put(group, name, sum / known);
    for (size_t i = 0; i < count && known > 0; i++)
        ulm_json_append(group, each, values[i * stride] * unit);
}

ulm_status ulm_score_image(const char *volumes_path, const char *truth_path, json_t *figures,
                           ulm_error *err) {
    g_auto(ulm_rows) wires = {0}, cysts = {0};
    g_autofree float *envelope = NULL;
    ulm_imaging imaging;
    ULM_TRY(read_targets(truth_path, &wires, &cysts, err));
    ULM_TRY(read_envelope(volumes_path, &imaging, &envelope, err));
    const size_t n_wires = wires.count / 3, n_cysts = cysts.count / 4;
    g_autofree ulm_wire_figures *w = g_new0(ulm_wire_figures, n_wires + 1);
    g_autofree ulm_cyst_figures *c = g_new0(ulm_cyst_figures, n_cysts + 1);
    for (size_t i = 0; i < n_wires; i++)
        w[i] = ulm_measure_wire(&imaging, envelope, wires.values + 3 * i);
    for (size_t i = 0; i < n_cysts; i++)
        c[i] = ulm_measure_cyst(&imaging, envelope, cysts.values + 4 * i, cysts.values[4 * i + 3]);
    const char *const names[] = {"lateral_fwhm_mm", "elevation_fwhm_mm", "axial_fwhm_mm",
                                 "offset_mm"};
    json_t *of_wires = ulm_json_group(figures, "wires"),
           *of_cysts = ulm_json_group(figures, "cysts");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        put_figure(of_wires, names[i], (const double *)w + i, G_N_ELEMENTS(names), n_wires, 1e3);
    put_figure(of_cysts, "cnr_db", (const double *)c, 2, n_cysts, 1);
    put_figure(of_cysts, "gcnr", (const double *)c + 1, 2, n_cysts, 1);
    return ULM_OK;
}
