/* Writes vasculum's own volumes file; readers/volumes.c reads it. */
#pragma once
#include "base/geometry.h"
#include "storage/frames_file.h"

enum { ULM_VOLUMES_VERSION = 1 };

typedef struct {
    ulm_grid grid;
    size_t frames;
    double frame_rate_hz, wavelength_m;
    const char *settings;
    /* Pairs: the frame that follows a pause or starts another file, and the seconds lost there. */
    const double *pauses;
    size_t n_pauses;
    bool uncertain; /* it has /uncertainty too: floats, in the shape of /iq */
} ulm_volumes_header;

/** As ulm_frames_file_open(). */
ulm_status ulm_volumes_create(MPI_Comm comm, const char *path, const ulm_volumes_header *header,
                              ulm_frames_file *file, ulm_error *err);

/** Whole frames of one component. */
ulm_status ulm_volumes_write(const ulm_frames_file *file, size_t first_frame,
                             const ulm_volumes *volumes, ulm_error *err);
