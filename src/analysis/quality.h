/* Figures that tell whether a map can be trusted. Each is collective, and adds to the findings. */
#pragma once
#include "analysis/resolution.h"

/** `saturation`: how the share of voxels that hold a track grows with the time of acquisition. */
ulm_status ulm_find_saturation(const ulm_track_source *source, json_t *findings, ulm_error *err);

/** `gridding_index_db`: how strongly the volumes' grid shows in the localizations. */
ulm_status ulm_find_gridding(const ulm_track_source *source, json_t *findings, ulm_error *err);

/** `widths`: the density along each line, a row of two points, and its highest peak's FWHM. */
ulm_status ulm_find_widths(const ulm_track_source *source, const ulm_rows *lines_m,
                           json_t *findings, ulm_error *err);

/** The resolution, the saturation and the gridding. */
ulm_status ulm_judge_map(const ulm_track_source *source, ulm_resolution_options options,
                         json_t *findings, ulm_error *err);

/** The same for a result just written, on a transform small enough to add little to its run. */
ulm_status ulm_glance_at_result(MPI_Comm comm, const char *path, json_t *findings, ulm_error *err);
