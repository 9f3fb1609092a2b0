/* Writes vasculum's own volumes file; ulm_volumes_format reads it. */
#pragma once
#include "base/geometry.h"
#include "formats/frames_file.h"

typedef struct {
    ulm_grid grid;
    size_t frames;
    double frame_rate_hz, wavelength_m;
    const char *settings;
    /* The frames at which a new stretch of recording starts, after a pause or in another file. */
    const double *pauses;
    size_t n_pauses;
} ulm_volumes_header;

/** As ulm_frames_file_open(). */
ulm_status ulm_volumes_create(MPI_Comm comm, const char *path, const ulm_volumes_header *header,
                              ulm_frames_file *file, ulm_error *err);

/** Whole frames of one component. */
ulm_status ulm_volumes_write(const ulm_frames_file *file, size_t first_frame,
                             const ulm_volumes *volumes, ulm_error *err);
