/* A large HDF5 file that all ranks fill at once, each with whole frames or rows, through parallel
 * HDF5. */
#pragma once
#include "storage/h5.h"

typedef struct {
    MPI_Comm comm;
    char *path, *draft;
    ulm_h5 file;
    bool left; /* to rank 0 */
} ulm_frames_file;

/** Rank 0 calls `lay_out` to create every object, and reserves the disk space: a parallel write to
 *  a full disk can hang or fail silently. Collective; always follow with ulm_frames_file_close().
 */
ulm_status ulm_frames_file_open(MPI_Comm comm, const char *path, ulm_h5_filler *lay_out,
                                const void *context, ulm_frames_file *file, ulm_error *err);

/** Writes `count` entries along a dataset's first axis. Not collective. */
ulm_status ulm_frames_file_write(const ulm_frames_file *file, const char *dataset, size_t first,
                                 size_t count, const void *data, ulm_error *err);

/** Closes it on all ranks, and opens it on rank 0 alone, which may then create more objects.
 *  Collective. */
ulm_status ulm_frames_file_leave_to_rank_zero(ulm_frames_file *file, ulm_error *err);

/** Gives the file its name if every rank's `status` is ULM_OK, else removes it. Collective. */
ulm_status ulm_frames_file_close(ulm_frames_file *file, ulm_status status, ulm_error *err);
