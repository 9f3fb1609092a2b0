/* Finds the input files and checks that they belong together. */
#pragma once
#include "readers/recording.h"

/** Expands patterns to paths in natural order; released with g_strfreev(). Collective. */
ulm_status ulm_find_inputs(MPI_Comm comm, char **patterns, char ***paths, ulm_error *err);

/** Frames of one file with no pause among them. */
typedef struct {
    size_t file, first_in_file, frames;
    int64_t bytes, modified_s, modified_ns; /* of the file */
    double pause_s;                         /* known to come before it */
} ulm_stretch;

void ulm_add_stretches(const ulm_recording *recording, size_t file, GArray *stretches);

/** Opens every file, a share on each rank, and compares it with the first. Every rank gets all the
 *  stretches, in order. Collective. */
ulm_status ulm_survey_inputs(MPI_Comm comm, char **paths, const ulm_stated *stated,
                             const ulm_recording *first, GArray *stretches, ulm_error *err);

/** Opens a recording with no help from a configuration. Clear it on failure too. */
ulm_status ulm_open_unstated(const char *path, ulm_recording *recording, ulm_error *err);
