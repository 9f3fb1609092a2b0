#include "analysis/score.h"

#include "formats/result.h"
#include "formats/truth.h"

#include <jansson.h>
#include <math.h>

static json_t *figures_of(ulm_accuracy accuracy) {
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
    json_t *group = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        if (isfinite(figures[i].value))
            json_object_set_new(group, figures[i].name,
                                json_real(round(figures[i].value * 1e4) / 1e4));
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
