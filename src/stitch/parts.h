/* The results that are being joined. Only one is open at a time, as a sweep has hundreds. */
#pragma once
#include "formats/result.h"
#include "formats/track_source.h"

typedef struct {
    char *path;
    ulm_grid map_grid, image_grid;
    double wavelength_m, frame_rate_hz, seconds;
    size_t frames, points, track_rows;
    ulm_affine pose; /* to the first one's coordinates */
    double error_m;  /* NaN if the pose was given */
} ulm_part;

/** Reads the sizes; the path must be set. Collective. */
ulm_status ulm_part_survey(MPI_Comm comm, ulm_part *part, ulm_error *err);

/** What a joined result holds besides its rows and maps, numbered on through the parts. */
typedef struct {
    ulm_result_header header; /* borrows the rest */
    GArray *ensembles, *times_s, *positions;
    GString *inputs;
    double psf_width_m[3];
} ulm_joined_header;

/** Collective. Clear it on failure too. */
ulm_status ulm_join_headers(MPI_Comm comm, const ulm_part *parts, size_t count,
                            ulm_joined_header *joined, ulm_error *err);
void ulm_joined_header_clear(ulm_joined_header *joined);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_joined_header, ulm_joined_header_clear)
