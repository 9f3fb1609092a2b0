/* A configuration joined with its recordings: everything checked, and no choice left open. */
#pragma once
#include "pipeline/config.h"
#include "readers/recording.h"

/** Frames that are filtered together. They never span two files or a pause. */
typedef struct {
    size_t file, first_in_file;
    size_t first_frame, frames;
    bool continued; /* the next ensemble follows without a pause, and both are chosen */
    bool chosen;    /* for the result */
    bool assigned;  /* to this task of a job array */
    bool pictured;  /* its mean images are kept */
    double pause_s; /* known to come before it */
} ulm_ensemble;

typedef struct {
    ulm_config config;   /* with its automatic values filled in; borrows the patterns */
    ulm_stated stated;   /* its input keys as they were given */
    char **paths;        /* NULL-ended */
    char **identities;   /* of each file: its size, time and path */
    ulm_recording first; /* what every file is like */
    ulm_recording *only; /* the same, to read from, if there is no other */
    ulm_imaging imaging;
    ulm_beamform_job beamforming; /* for channel data; points into this struct */
    ulm_weights weights;          /* if the network may be used */
    ulm_ensemble *ensembles;
    size_t n_ensembles, frames, longest_ensemble;
    size_t *chosen, n_chosen; /* those ensembles' numbers */
    char *scratch_folder;
    double memory_bytes; /* that each rank may use */
} ulm_study;

/** Looks at every file's header. Collective. Clear the study on failure too. */
ulm_status ulm_study_open(MPI_Comm comm, const ulm_config *config, ulm_study *study,
                          ulm_error *err);

/** The same for an array that every rank holds. Takes the array. */
ulm_status ulm_study_of_array(MPI_Comm comm, const ulm_config *config, ulm_array *array,
                              ulm_study *study, ulm_error *err);
void ulm_study_clear(ulm_study *study);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_study, ulm_study_clear)

/** The elements that a screen has. */
static inline size_t ulm_study_channels(const ulm_study *study) {
    return study->first.has_channels ? study->first.acquisition.n_elements : 0;
}

/** Where a run into this folder saves its work; released with g_free(). */
static inline char *ulm_work_folder(const char *output_folder) {
    return g_build_filename(output_folder, "work", NULL);
}

/** The grid that the configuration asks for, or the default for the acquisition. Fills in
 *  `config->grid`. */
ulm_status ulm_choose_grid(ulm_config *config, const ulm_acquisition *acquisition, ulm_grid *grid,
                           ulm_error *err);
