/* vasculum: 3D ultrasound localization microscopy on MPI.
 * SPDX-License-Identifier: GPL-3.0-or-later
 *
 * A function that takes a communicator is collective on it, and gives every rank the same status
 * and message. Strings that the library returns are released with free(). */
#ifndef VASCULUM_H
#define VASCULUM_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ULM_API __attribute__((visibility("default")))

/** The values are the command's exit statuses. */
typedef enum {
    ULM_OK = 0,
    ULM_EFAILED = 1, /**< The system let us down: a full disk, say */
    ULM_EINPUT = 2,  /**< Bad usage, settings or input */
} ulm_status;

/** Filled when a call fails: names the file or the full key, and the cause. */
typedef struct {
    char text[1024];
} ulm_error;

/** Hears how a job is going, on rank 0 only. Either function, or the whole, may be NULL. */
typedef struct {
    void (*message)(void *context, const char *line);
    /** `seconds_left` is negative until there is something to estimate it from. */
    void (*progress)(void *context, const char *task, double fraction, double seconds_left);
    void *context;
} ulm_listener;

ULM_API const char *ulm_version(void);

/** Starts MPI with the options that suit vasculum. A program that starts MPI itself skips this. */
ULM_API void ulm_start(int *argc, char ***argv);
ULM_API void ulm_stop(void);

/** For a signal handler that is about to end the process: removes the file being written. Finished
 *  work is on disk already, and the same call of a job goes on from it. */
ULM_API void ulm_abandon(void);

/* Settings ------------------------------------------------------------------------------------ */

typedef enum {
    ULM_CONFIGURATION,
    ULM_SCENE,
    ULM_EXPORT,
    ULM_TRAINING,
    ULM_ANALYSIS,
    ULM_SENSITIVITY,
    ULM_STITCHING,
    ULM_SWEEP
} ulm_settings_kind;
typedef struct ulm_settings ulm_settings;

/** Reads the YAML file at `path` (NULL: defaults only), then applies `overrides`, a NULL-ended
 *  list of "KEY=VALUE" (or NULL). The caller owns *out, which is NULL on failure. */
ULM_API ulm_status ulm_settings_load(MPI_Comm comm, ulm_settings_kind kind, const char *path,
                                     const char *const *overrides, ulm_settings **out,
                                     ulm_error *err);
ULM_API void ulm_settings_free(ulm_settings *settings);

/** Every key with its default, range and meaning, as a Markdown table. */
ULM_API char *ulm_settings_reference(ulm_settings_kind kind);

/* Jobs ---------------------------------------------------------------------------------------- */

/** The main job: writes `folder`/result.h5 and report.html, reusing what an earlier run saved. */
ULM_API ulm_status ulm_run(MPI_Comm comm, const ulm_settings *configuration, const char *folder,
                           const ulm_listener *listener, ulm_error *err);

/** Makes the checks of ulm_run() and tells the listener its plan, with the time that a trial on
 *  a few frames predicts. Leaves no file. */
ULM_API ulm_status ulm_dry_run(MPI_Comm comm, const ulm_settings *configuration,
                               const ulm_listener *listener, ulm_error *err);

/** Writes the beamformed volumes, unfiltered, to an HDF5 file. */
ULM_API ulm_status ulm_beamform(MPI_Comm comm, const ulm_settings *configuration, const char *path,
                                const ulm_listener *listener, ulm_error *err);

/** The same volumes, by an inverse solver. */
ULM_API ulm_status ulm_restore(MPI_Comm comm, const ulm_settings *configuration, const char *path,
                               const ulm_listener *listener, ulm_error *err);

/** Writes `folder`/channels.uff, truth.h5 and config.yaml. */
ULM_API ulm_status ulm_simulate(MPI_Comm comm, const ulm_settings *scene, const char *folder,
                                const ulm_listener *listener, ulm_error *err);

/** Trains the network and writes its weights to `path`. With `from`, a configuration, it fine-tunes
 *  them to that recording; else `from` is NULL. Called again, an unfinished training goes on. */
ULM_API ulm_status ulm_train(MPI_Comm comm, const ulm_settings *training, const ulm_settings *from,
                             const char *path, const ulm_listener *listener, ulm_error *err);

/** Measures a result, or the one in a run's folder: writes `folder`/analysis.json, tables and
 * report.html. */
ULM_API ulm_status ulm_analyze(MPI_Comm comm, const char *result_path, const ulm_settings *settings,
                               const char *folder, const ulm_listener *listener, ulm_error *err);

/** Injects false points and misses into the points of a result or a truth, and writes what they do
 *  to the map: `folder`/sensitivity.json, tables and charts. Given a result's truth as well, it
 *  recommends a detection threshold; else `truth_path` is NULL. */
ULM_API ulm_status ulm_sensitivity(MPI_Comm comm, const char *path, const char *truth_path,
                                   const ulm_settings *settings, const char *folder,
                                   const ulm_listener *listener, ulm_error *err);

/** Joins a NULL-ended list of results, or of runs' folders, in the first one's coordinates: writes
 *  `folder`/result.h5, poses.csv and report.html. */
ULM_API ulm_status ulm_stitch(MPI_Comm comm, const char *const *result_paths,
                              const ulm_settings *settings, const char *folder,
                              const ulm_listener *listener, ulm_error *err);

/** Finds the poses of a freehand sweep's 2D frames: writes `folder`/sweep.h5, volume.nii.gz,
 *  poses.csv and path.png. */
ULM_API ulm_status ulm_sweep(MPI_Comm comm, const ulm_settings *settings, const char *folder,
                             const ulm_listener *listener, ulm_error *err);

/* Without files -------------------------------------------------------------------------------- */

typedef enum {
    ULM_INT16 = 1,
    ULM_INT32,
    ULM_FLOAT32,
    ULM_FLOAT64,
    ULM_COMPLEX64,
    ULM_COMPLEX128
} ulm_sample_type;

/** Volumes or channel data, packed in C order. The configuration's input keys say what they are,
 *  starting with input.axes. */
typedef struct {
    const void *values;
    ulm_sample_type type;
    int n_axes;
    size_t size[6];
} ulm_samples;

/** A track in one frame. */
typedef struct {
    int64_t track, frame;
    double position_m[3];
    double velocity_m_s[3];
    float snr_db;      /**< 0 where predicted */
    uint8_t predicted; /**< No detection: the row fills a gap */
} ulm_track_row;

/** Tracks the bubbles in samples that every rank holds; MPI_COMM_SELF will do. Rank 0 gets the
 *  rows, by track and then frame, and releases them with free(). */
ULM_API ulm_status ulm_track_samples(MPI_Comm comm, const ulm_settings *configuration,
                                     const ulm_samples *samples, ulm_track_row **rows,
                                     size_t *n_rows, ulm_error *err);

/* On one rank: not collective ----------------------------------------------------------------- */

/** The accuracy of a result against a truth, or of its map against another result's, as JSON. */
ULM_API ulm_status ulm_score(const char *result_path, const char *truth_path, char **json,
                             ulm_error *err);

/** Writes a result into `folder` as "nifti", "vtk", "tck", "mat" or "csv". */
ULM_API ulm_status ulm_export(const char *result_path, const char *format,
                              const ulm_settings *settings, const char *folder,
                              const ulm_listener *listener, ulm_error *err);

/** What a recording or a result holds. */
ULM_API ulm_status ulm_describe(const char *path, char **text, ulm_error *err);

/** A configuration to start from, as YAML, for a NULL-ended list of recordings. */
ULM_API ulm_status ulm_suggest_configuration(const char *const *paths, char **yaml, ulm_error *err);

#ifdef __cplusplus
}
#endif
#endif
