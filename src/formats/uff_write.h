/* Writes UFF channel data that USTB and pyuff_ustb open. */
#pragma once
#include "base/acquisition.h"
#include "storage/frames_file.h"

/** As ulm_frames_file_open(). */
ulm_status ulm_uff_create(MPI_Comm comm, const char *path, const ulm_acquisition *acquisition,
                          size_t frames, ulm_frames_file *file, ulm_error *err);

/** One frame, as (wave, channel, sample); RF keeps the real parts. */
ulm_status ulm_uff_write(const ulm_frames_file *file, const ulm_acquisition *acquisition,
                         size_t frame, const float complex *samples, ulm_error *err);
