/* The result's tracks, cut to the region, one at a time. */
#pragma once
#include "export/export.h"

/** Hears consecutive rows of one track, and the time of each of the result's frames. */
typedef void ulm_piece_taker(void *context, const ulm_track_row *rows, size_t count,
                             const double *times_s);

ulm_status ulm_each_piece(const ulm_export_job *job, ulm_piece_taker *take, void *context,
                          ulm_error *err);

bool ulm_in_region(const ulm_export_job *job, const double position_m[3]);

enum { ULM_ROWS_PER_READ = 1 << 16 };
