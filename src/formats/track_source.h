/* A finished result's tracks, shared out among the ranks and read a batch at a time. */
#pragma once
#include "base/geometry.h"
#include "formats/tables.h"

typedef struct {
    double time_s;
    size_t used_before; /* frames */
    size_t ensemble;    /* counting only those that have a used frame */
    bool used;
} ulm_result_frame;

typedef struct {
    MPI_Comm comm;
    const char *path; /* borrowed */
    ulm_h5 file;
    ulm_grid map_grid, image_grid; /* the second has no voxels in a result without images */
    double wavelength_m, frame_rate_hz;
    size_t rows, n_frames, used_frames, used_ensembles;
    ulm_result_frame *frames;
} ulm_track_source;

/** Collective. Clear the source on failure too. */
ulm_status ulm_track_source_open(MPI_Comm comm, const char *path, ulm_track_source *source,
                                 ulm_error *err);
void ulm_track_source_clear(ulm_track_source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_track_source, ulm_track_source_clear)

typedef struct {
    const ulm_track_row *rows;
    size_t count;
    size_t first_row; /* in the file, so no two tracks share it */
} ulm_track;

typedef void ulm_track_taker(void *context, const ulm_track *track);

/** Gives each track to one rank. All ranks call `exchange`, unless it is NULL, after each round of
 *  batches; gathering there keeps the file's order. Collective. */
ulm_status ulm_each_track(const ulm_track_source *source, ulm_track_taker *take,
                          void (*exchange)(void *context), void *context, ulm_error *err);

static inline double ulm_used_seconds(const ulm_track_source *source) {
    return (double)source->used_frames / source->frame_rate_hz;
}
