/* Accuracy against a truth. A point is a hit when the optimal pairing of its frame puts it within a
 * quarter wavelength of a bubble. The outer two wavelengths of the region are not scored. */
#pragma once
#include "base/points.h"

enum { ULM_SPEED_CLASSES = 6 };

/** The speeds at which the classes begin. */
extern const double ulm_speed_classes_m_s[ULM_SPEED_CLASSES];

/** Figures that cannot be had are NaN. */
typedef struct {
    double jaccard, recall, precision;
    double rmse_wavelengths, bias_wavelengths;
    double median_velocity_error, link_precision; /* for tracks only */
    struct {
        double bubbles, recall;
        double speed_error; /* the median share by which it is too high */
    } by_speed[ULM_SPEED_CLASSES];
} ulm_accuracy;

/** Without ends along an axis on which the region is flat. */
void ulm_scored_span(const ulm_truth *truth, int axis, double span_m[2]);

ulm_accuracy ulm_score_points(const GArray *points, const ulm_truth *truth);

/** The rows are by track, then frame. */
ulm_accuracy ulm_score_tracks(const GArray *rows, const ulm_truth *truth);
