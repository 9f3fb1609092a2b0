#include "analysis/score.h"

#include "base/geometry.h"
#include "base/numeric.h"
#include "track/assign.h"

const double ulm_speed_classes_m_s[ULM_SPEED_CLASSES] = {0, 0.002, 0.005, 0.01, 0.02, 0.04};

void ulm_scored_span(const ulm_truth *truth, int axis, double span_m[2]) {
    const double *region_m = truth->region_m[axis];
    const double border_m = region_m[0] == region_m[1] ? -INFINITY : 2 * truth->wavelength_m;
    span_m[0] = region_m[0] + border_m;
    span_m[1] = region_m[1] - border_m;
}

static bool is_scored(const ulm_truth *truth, const double position_m[3]) {
    ULM_EACH_AXIS (k) {
        double span_m[2];
        ulm_scored_span(truth, k, span_m);
        if (!(position_m[k] >= span_m[0] && position_m[k] <= span_m[1]))
            return false;
    }
    return true;
}

static int by_point(const void *a, const void *b, void *points) {
    return ulm_point_order((ulm_point *)points + *(const int *)a,
                           (ulm_point *)points + *(const int *)b);
}

static int by_truth_frame(const void *a, const void *b, void *rows) {
    const ulm_truth_row *all = rows;
    return ULM_ORDER(all[*(const int *)a].frame, all[*(const int *)b].frame);
}

static int *sorted_indices(const GArray *items, GCompareDataFunc order) {
    int *indices = g_new(int, items->len + 1);
    for (guint i = 0; i < items->len; i++)
        indices[i] = (int)i;
    qsort_r(indices, items->len, sizeof *indices, order, items->data);
    return indices;
}

/* For each point, the truth row that it hits, or -1. */
static int *find_hits(const GArray *points, const ulm_truth *truth) {
    const double tolerance_m = truth->wavelength_m / 4;
    const ulm_truth_row *real = ULM_ITEMS(truth->rows, ulm_truth_row);
    const int n_points = (int)points->len, n_real = (int)truth->rows->len;
    g_autofree int *order = sorted_indices(points, by_point);
    g_autofree int *real_order = sorted_indices(truth->rows, by_truth_frame);
    g_autofree ulm_point *sorted = g_new0(ulm_point, points->len + 1);
    int *hits = g_new0(int, points->len + 1);
    for (int i = 0; i < n_points; i++) {
        sorted[i] = g_array_index(points, ulm_point, (guint)order[i]);
        hits[i] = -1;
    }
    g_autoptr(GArray) edges = ULM_ARRAY(ulm_edge);
    for (int row = 0, first = 0, end = 0; row < n_real; row++) {
        const ulm_truth_row *bubble = &real[real_order[row]];
        while (first < n_points && sorted[first].frame < bubble->frame)
            first++;
        for (end = MAX(end, first); end < n_points && sorted[end].frame == bubble->frame;)
            end++;
        int near = 0, far = 0;
        ulm_points_between(sorted + first, end - first, bubble->position_m[ULM_Z] - tolerance_m,
                           bubble->position_m[ULM_Z] + tolerance_m, &near, &far);
        for (int i = first + near; i < first + far; i++) {
            const double cost =
                ulm_distance(sorted[i].position_m, bubble->position_m) / tolerance_m;
            if (cost <= 1)
                g_array_append_vals(edges, &(ulm_edge){row, i, cost}, 1);
        }
    }
    g_autofree int *chosen = g_new(int, truth->rows->len + 1);
    ulm_assign(edges, n_real, n_points, 1e6, chosen);
    for (int row = 0; row < n_real; row++)
        if (chosen[row] >= 0)
            hits[order[chosen[row]]] = real_order[row];
    return hits;
}

/* Also forgets the hits on bubbles that are not scored. */
static ulm_accuracy count_hits(const GArray *points, const ulm_truth *truth, int *hits) {
    const ulm_truth_row *real = ULM_ITEMS(truth->rows, ulm_truth_row);
    double found = 0, false_points = 0, bubbles = 0, squares = 0, sum[3] = {0};
    for (guint i = 0; i < truth->rows->len; i++)
        bubbles += is_scored(truth, real[i].position_m);
    for (guint i = 0; i < points->len; i++) {
        const double *position_m = g_array_index(points, ulm_point, i).position_m;
        false_points += hits[i] < 0 && is_scored(truth, position_m);
        if (hits[i] < 0 || !is_scored(truth, real[hits[i]].position_m)) {
            hits[i] = -1;
            continue;
        }
        found++;
        ULM_EACH_AXIS (k) {
            const double error =
                (position_m[k] - real[hits[i]].position_m[k]) / truth->wavelength_m;
            sum[k] += error;
            squares += error * error;
        }
    }
    return (ulm_accuracy){found / fmax(bubbles + false_points, 1),
                          found / fmax(bubbles, 1),
                          found / (found + false_points),
                          sqrt(squares / found),
                          ulm_length(sum) / found,
                          NAN,
                          NAN};
}

ulm_accuracy ulm_score_points(const GArray *points, const ulm_truth *truth) {
    g_autofree int *hits = find_hits(points, truth);
    return count_hits(points, truth, hits);
}

static bool in_class(const ulm_truth_row *row, size_t c) {
    const double speed_m_s = ulm_length(row->velocity_m_s);
    return speed_m_s > ulm_speed_classes_m_s[c] &&
           (c + 1 == ULM_SPEED_CLASSES || speed_m_s <= ulm_speed_classes_m_s[c + 1]);
}

static void class_by_speed(const GArray *rows, const ulm_truth *truth, const int *hits,
                           ulm_accuracy *accuracy) {
    const ulm_truth_row *real = ULM_ITEMS(truth->rows, ulm_truth_row);
    g_autofree double *errors = g_new(double, rows->len + 1);
    for (size_t c = 0; c < ULM_SPEED_CLASSES; c++) {
        size_t found = 0, bubbles = 0;
        for (guint i = 0; i < truth->rows->len; i++)
            bubbles += in_class(&real[i], c) && is_scored(truth, real[i].position_m);
        for (guint i = 0; i < rows->len; i++)
            if (hits[i] >= 0 && in_class(&real[hits[i]], c))
                errors[found++] = ulm_length(g_array_index(rows, ulm_track_row, i).velocity_m_s) /
                                      ulm_length(real[hits[i]].velocity_m_s) -
                                  1;
        accuracy->by_speed[c].bubbles = (double)bubbles;
        accuracy->by_speed[c].recall = (double)found / (double)bubbles;
        accuracy->by_speed[c].speed_error = ulm_quantile(errors, found, 0.5);
    }
}

ulm_accuracy ulm_score_tracks(const GArray *rows, const ulm_truth *truth) {
    const ulm_track_row *all = ULM_ITEMS(rows, ulm_track_row);
    const ulm_truth_row *real = ULM_ITEMS(truth->rows, ulm_truth_row);
    g_autoptr(GArray) points = g_array_set_size(ULM_ARRAY(ulm_point), rows->len);
    for (guint i = 0; i < rows->len; i++) {
        g_array_index(points, ulm_point, i).frame = all[i].frame;
        ULM_EACH_AXIS (k)
            g_array_index(points, ulm_point, i).position_m[k] = all[i].position_m[k];
    }
    g_autofree int *hits = find_hits(points, truth);
    ulm_accuracy accuracy = count_hits(points, truth, hits);
    g_autofree double *errors = g_new(double, rows->len + 1);
    size_t n_errors = 0;
    double links = 0, right_links = 0;
    for (guint i = 0; i < rows->len; i++) {
        if (hits[i] < 0)
            continue;
        const double *velocity_m_s = real[hits[i]].velocity_m_s;
        errors[n_errors] =
            ulm_distance(all[i].velocity_m_s, velocity_m_s) / ulm_length(velocity_m_s);
        n_errors += isnan(errors[n_errors]) ? 0 : 1;
        if (i > 0 && hits[i - 1] >= 0 && all[i - 1].track == all[i].track) {
            links++;
            right_links += real[hits[i - 1]].bubble == real[hits[i]].bubble;
        }
    }
    accuracy.median_velocity_error = ulm_quantile(errors, n_errors, 0.5);
    accuracy.link_precision = right_links / links;
    class_by_speed(rows, truth, hits, &accuracy);
    return accuracy;
}
