/* A result in other programs' formats. Each exporter streams it: a few planes or tracks at a time.
 */
#pragma once
#include "formats/result.h"
#include "settings/table.h"

/** NaN where there is no limit. */
typedef struct {
    double region_m[3][2];
    double step_m;
} ulm_export_options;

extern const ulm_param_table ulm_export_table;

typedef struct {
    hid_t result;
    ulm_export_options options;
    const char *folder;
    const ulm_listener *listener;
} ulm_export_job;

typedef ulm_status ulm_exporter(const ulm_export_job *job, ulm_error *err);
ulm_exporter ulm_export_nifti, ulm_export_vtk, ulm_export_tck, ulm_export_mat, ulm_export_csv;

/** NULL if there is none. */
ulm_exporter *ulm_exporter_named(const char *format);
