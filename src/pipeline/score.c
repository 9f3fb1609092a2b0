#include "analysis/score.h"

#include "formats/result.h"
#include "formats/truth.h"

#include <cJSON.h>
#include <math.h>

static void add_figures(cJSON *json, const char *name, ulm_accuracy accuracy) {
    const struct {
        const char *name;
        double value;
    } figures[] = {
        {"jaccard", accuracy.jaccard},
        {"recall", accuracy.recall},
        {"precision", accuracy.precision},
        {"rmse_wavelengths", accuracy.rmse_wavelengths},
        {"bias_wavelengths", accuracy.bias_wavelengths},
        {"median_velocity_error", accuracy.median_velocity_error},
        {"link_precision", accuracy.link_precision},
    };
    cJSON *group = cJSON_AddObjectToObject(json, name);
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        if (isfinite(figures[i].value))
            cJSON_AddNumberToObject(group, figures[i].name, round(figures[i].value * 1e4) / 1e4);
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
    cJSON *all = cJSON_CreateObject();
    add_figures(all, "localizations", ulm_score_points(points, &truth));
    add_figures(all, "tracks", ulm_score_tracks(rows, &truth));
    *json = cJSON_Print(all);
    cJSON_Delete(all);
    return ULM_OK;
}
