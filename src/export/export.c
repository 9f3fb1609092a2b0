#include "export/export.h"

#define SPAN(name, axis)                                                                           \
    .key = (name), .offset = offsetof(ulm_export_options, region_m[axis]), .type = ULM_NUMBERS,    \
    .preset = "auto", .count = 2, .spans = true, .min = -1000, .max = 1000, .to_si = 1e-3

static const ulm_param params[] = {
    {SPAN("region.x_mm", ULM_X),
     .help = "The part to write; by default, all. Tracks are cut at its faces."},
    {SPAN("region.y_mm", ULM_Y), .help = "The same along y."},
    {SPAN("region.z_mm", ULM_Z), .help = "The same in depth."},
    {"map.step_um", ULM_NUMBERS, offsetof(ulm_export_options, step_m), "auto", 1, 1e4, 1e-6,
     .help = "A coarser voxel for the maps, rounded to a multiple of the result's."},
};

const ulm_param_table ulm_export_table = {params, G_N_ELEMENTS(params), sizeof(ulm_export_options)};

ulm_exporter *ulm_exporter_named(const char *format) {
    const struct {
        const char *name;
        ulm_exporter *write;
    } exporters[] = {{"nifti", ulm_export_nifti},
                     {"vtk", ulm_export_vtk},
                     {"tck", ulm_export_tck},
                     {"mat", ulm_export_mat},
                     {"csv", ulm_export_csv}};
    for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++)
        if (g_ascii_strcasecmp(format, exporters[i].name) == 0)
            return exporters[i].write;
    return NULL;
}
