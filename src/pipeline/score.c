#include "analysis/score.h"

#include "base/files.h"
#include "base/json.h"
#include "compare/maps.h"
#include "formats/result.h"
#include "formats/truth.h"
#include "pipeline/score_image.h"
#include "sweep/files.h"
#include "sweep/score.h"

#include <math.h>

static void put(json_t *group, const char *name, double value) {
    if (isfinite(value))
        json_object_set_new(group, name, json_real(round(value * 1e4) / 1e4));
}

static json_t *figures_of(ulm_accuracy accuracy) {
    json_t *group = json_object(), *classes = json_array();
    put(group, "jaccard", accuracy.jaccard);
    put(group, "recall", accuracy.recall);
    put(group, "precision", accuracy.precision);
    put(group, "rmse_wavelengths", accuracy.rmse_wavelengths);
    put(group, "bias_wavelengths", accuracy.bias_wavelengths);
    put(group, "median_velocity_error", accuracy.median_velocity_error);
    put(group, "link_precision", accuracy.link_precision);
    for (size_t c = 0; c < ULM_SPEED_CLASSES; c++) {
        if (accuracy.by_speed[c].bubbles == 0)
            continue;
        json_t *figures = json_object();
        put(figures, "from_mm_s", ulm_speed_classes_m_s[c] * 1e3);
        put(figures, "recall", accuracy.by_speed[c].recall);
        put(figures, "speed_error", accuracy.by_speed[c].speed_error);
        json_array_append_new(classes, figures);
    }
    if (json_array_size(classes) > 0)
        json_object_set(group, "by_speed", classes);
    json_decref(classes);
    return group;
}

static void put_measures(json_t *group, ulm_map_measures measures) {
    put(group, "ssim", measures.ssim);
    put(group, "psnr_db", measures.psnr_db);
    put(group, "rmse", measures.rmse);
    put(group, "nmi", measures.nmi);
}

static void put_maps(json_t *all, const ulm_grid *grid, const GArray *reference,
                     const GArray *test) {
    const ulm_map_comparison found = ulm_compare_maps(grid, reference, test);
    json_t *maps = ulm_json_group(all, "maps");
    put(maps, "step_um", grid->step_m[0] * 1e6);
    put(maps, "peak", found.peak);
    put(maps, "dice", found.dice);
    put_measures(maps, found.occupied);
    ulm_json_put(maps, "occupied_share", found.occupied_share);
    put_measures(ulm_json_group(maps, "whole_grid"), found.whole);
}

/* Another program's result may have no maps; then its grid has no voxels. */
static ulm_status read_tracks(const char *path, GArray *rows, ulm_grid *grid, ulm_error *err) {
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    g_auto(ulm_stored_result) result = {0};
    ULM_TRY(ulm_result_open(path, &file, err));
    if (ulm_h5_has(file, "maps/density"))
        ULM_TRY(ulm_result_read(path, &result, err));
    *grid = result.header.map_grid;
    return ulm_error_at(ulm_table_read(file, &ulm_track_table, rows, err), path, err);
}

static ulm_status against_truth(const char *path, const char *truth_path, json_t *all,
                                ulm_error *err) {
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point), rows = ULM_ARRAY(ulm_track_row);
    g_auto(ulm_truth) truth = {0};
    ulm_grid grid;
    ULM_TRY(read_tracks(path, rows, &grid, err));
    ULM_TRY(ulm_table_load(path, &ulm_point_table, points, err));
    ULM_TRY(ulm_truth_load(truth_path, &truth, err));
    json_object_set_new(all, "localizations", figures_of(ulm_score_points(points, &truth)));
    json_object_set_new(all, "tracks", figures_of(ulm_score_tracks(rows, &truth)));

    double spans_m[3][2];
    ULM_EACH_AXIS (k)
        ulm_scored_span(&truth, k, spans_m[k]);
    grid = grid.size[0] > 0 ? ulm_grid_within(&grid, spans_m) : grid;
    if (grid.size[0] > 0) {
        g_autoptr(GArray) real = ulm_truth_tracks(&truth);
        put_maps(all, &grid, real, rows);
    }
    return ULM_OK;
}

static ulm_status against_result(const char *path, const char *reference_path, json_t *all,
                                 ulm_error *err) {
    g_autoptr(GArray) rows = ULM_ARRAY(ulm_track_row), reference = ULM_ARRAY(ulm_track_row);
    ulm_grid grids[2], shared = {0};
    ULM_TRY(read_tracks(path, rows, &grids[0], err));
    ULM_TRY(read_tracks(reference_path, reference, &grids[1], err));
    const bool coarser = grids[1].step_m[0] > grids[0].step_m[0];
    const ulm_grid *other = &grids[!coarser];
    double spans_m[3][2];
    ULM_EACH_AXIS (k) {
        spans_m[k][0] = ulm_grid_at(other, k, -0.5);
        spans_m[k][1] = ulm_grid_at(other, k, other->size[k] - 0.5);
    }
    if (other->size[0] > 0)
        shared = ulm_grid_within(&grids[coarser], spans_m);
    if (shared.size[0] == 0)
        return ulm_refuse(err, "the maps of %s and %s have no voxel in common", path,
                          reference_path);
    put_maps(all, &shared, reference, rows);
    return ULM_OK;
}

ulm_status ulm_score(const char *result_path, const char *truth_path, char **json, ulm_error *err) {
    g_autofree char *path = ulm_result_path(result_path), *other = ulm_result_path(truth_path);
    g_autoptr(json_t) all = json_object();
    g_auto(ulm_h5) file = H5I_INVALID_HID;
    g_autofree char *sweep = ulm_sweep_file(result_path);
    *json = NULL;
    if (sweep)
        return ulm_score_sweep(sweep, truth_path, json, err);
    ULM_TRY(ulm_h5_open(other, &file, err));
    g_auto(ulm_h5) scored = H5I_INVALID_HID;
    ULM_TRY(ulm_h5_open(path, &scored, err));
    ULM_TRY((ulm_h5_has(scored, "iq")     ? ulm_score_image
             : ulm_h5_has(file, "tracks") ? against_result
                                          : against_truth)(path, other, all, err));
    *json = json_dumps(all, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    return ULM_OK;
}
