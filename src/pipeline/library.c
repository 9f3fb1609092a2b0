/* The public calls that start the library and load settings. */
#include "pipeline/sweep.h"

#include <cblas.h>
#include <hdf5.h>
#include <stdlib.h>

const char *ulm_version(void) {
    return ULM_VERSION;
}

void ulm_start(int *argc, char ***argv) {
#ifdef OPEN_MPI
    /* None of these replaces a choice of the user's. */
    const bool launched = getenv("PMIX_RANK") || getenv("PMI_RANK") || getenv("SLURM_STEP_ID") ||
                          getenv("OMPI_COMM_WORLD_RANK");
    if (!launched) { /* alone: start no daemon, and spend no time looking for a network */
        setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
        /* Such processes would all share one session folder, and delete it under one another. */
        setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", "self", 0);
    }
#if OMPI_MAJOR_VERSION == 4
    setenv("OMPI_MCA_io", "romio321", 0); /* the default can report success on a full disk */
#endif
#endif

    /* HDF5's clean-up crashes on a file that could not be closed. Started after MPI, it would hook
     * that to MPI_Finalize(). */
    H5dont_atexit();
    H5open();
    MPI_Init(argc, argv);
#ifdef OPENBLAS_VERSION
    openblas_set_num_threads(1); /* ranks fill the cores, and threads would change the last bits */
#endif
}

void ulm_stop(void) {
    MPI_Finalize();
}

static const ulm_param_table *table_of(ulm_settings_kind kind) {
    return (const ulm_param_table *[]){
        &ulm_config_table,   &ulm_scene_table,       &ulm_export_table, &ulm_training_table,
        &ulm_analysis_table, &ulm_sensitivity_table, &ulm_stitch_table, ulm_sweep_table()}[kind];
}

ulm_status ulm_settings_load(MPI_Comm comm, ulm_settings_kind kind, const char *path,
                             const char *const *overrides, ulm_settings **out, ulm_error *err) {
    ulm_settings *settings = g_new0(ulm_settings, 1);
    GString *source = g_string_new(path);
    for (size_t i = 0; overrides && overrides[i]; i++) {
        g_autofree char *quoted = g_shell_quote(overrides[i]);
        g_string_append_printf(source, " --set %s", quoted);
    }
    settings->kind = kind;
    settings->source = g_string_free(source, false);
    const ulm_status status = ulm_agree(
        comm, ulm_params_load(table_of(kind), path, overrides, &settings->config, err), err);
    if (status != ULM_OK)
        g_clear_pointer(&settings, ulm_settings_free);
    *out = settings;
    return status;
}

void ulm_settings_free(ulm_settings *settings) {
    if (!settings)
        return;
    ulm_params_clear(table_of(settings->kind), &settings->config);
    g_free(settings->source);
    g_free(settings);
}

char *ulm_settings_reference(ulm_settings_kind kind) {
    return ulm_params_reference(table_of(kind));
}

ulm_status ulm_settings_expect(const ulm_settings *settings, ulm_settings_kind kind,
                               ulm_error *err) {
    if (settings && settings->kind == kind)
        return ULM_OK;
    return ulm_refuse(err, "this job needs settings of the kind %s",
                      (const char *[]){"ULM_CONFIGURATION", "ULM_SCENE", "ULM_EXPORT",
                                       "ULM_TRAINING", "ULM_ANALYSIS", "ULM_SENSITIVITY",
                                       "ULM_STITCHING", "ULM_SWEEP"}[kind]);
}
