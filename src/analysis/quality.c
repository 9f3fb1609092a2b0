#include "analysis/quality.h"

ulm_status ulm_judge_map(const ulm_track_source *source, ulm_resolution_options options,
                         json_t *findings, ulm_error *err) {
    ULM_TRY(ulm_find_resolution(source, options, findings, err));
    ULM_TRY(ulm_find_saturation(source, findings, err));
    return ulm_find_gridding(source, findings, err);
}

ulm_status ulm_glance_at_result(MPI_Comm comm, const char *path, json_t *findings, ulm_error *err) {
    g_auto(ulm_track_source) source = {0};
    ULM_TRY(ulm_track_source_open(comm, path, &source, err));
    return ulm_judge_map(&source, (ulm_resolution_options){NAN, source.rows > 100000 ? 128 : 64},
                         findings, err);
}
