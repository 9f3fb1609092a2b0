#include "analysis/score.h"

#include "formats/result.h"
#include "formats/truth.h"

#include <jansson.h>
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

ulm_status ulm_score(const char *result_path, const char *truth_path, char **json, ulm_error *err) {
    g_autoptr(GArray) points = ULM_ARRAY(ulm_point), rows = ULM_ARRAY(ulm_track_row);
    g_auto(ulm_h5) result = H5I_INVALID_HID;
    g_auto(ulm_truth) truth = {0};
    *json = NULL;
    ULM_TRY(ulm_result_open(result_path, &result, err));
    ULM_TRY(ulm_error_at(ulm_table_read(result, &ulm_point_table, points, err), result_path, err));
    ULM_TRY(ulm_error_at(ulm_table_read(result, &ulm_track_table, rows, err), result_path, err));
    ULM_TRY(ulm_truth_load(truth_path, &truth, err));
    json_t *all = json_pack("{soso}", "localizations", figures_of(ulm_score_points(points, &truth)),
                            "tracks", figures_of(ulm_score_tracks(rows, &truth)));
    *json = json_dumps(all, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    json_decref(all);
    return ULM_OK;
}
