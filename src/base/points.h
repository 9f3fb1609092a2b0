/* The rows that localization and tracking hand on, kept in GArrays. */
#pragma once
#include "base/numeric.h"

#include <vasculum/vasculum.h>

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** A bubble detected in one frame. */
typedef struct {
    int64_t frame;
    double position_m[3];
    float error_m[3]; /* one standard deviation */
    float snr_db;
    int64_t path; /* shared by points that the refit followed as one bubble; else 0 */
} ulm_point;

#define ULM_ARRAY(type) g_array_new(false, true, sizeof(type))
#define ULM_ITEMS(array, type) ((type *)(void *)(array)->data)

/** For comparison functions: -1, 0 or 1. */
#define ULM_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/** Orders uint64_t. */
int ulm_order_numbers(const void *a, const void *b);

/** Orders points by frame, then z, y and x. */
int ulm_point_order(const void *a, const void *b);

/** Moves an ensemble's points to their place in the study, and makes their paths' numbers unique.
 */
void ulm_shift_points(GArray *points, size_t first_frame);

/** The tissue in one frame, against the study's reference; NaN where it was not measured. */
typedef struct {
    double shift_m[3], turn_rad[3]; /* at the grid's centre */
    uint8_t registered;             /* if not, they are against the start of its ensemble */
    uint8_t corrected, used;
} ulm_frame_motion;

/** Where a simulated bubble really was in one frame. */
typedef struct {
    int64_t bubble, frame;
    double position_m[3];
    double velocity_m_s[3];
    double strength;
} ulm_truth_row;

typedef struct {
    GArray *rows; /* of ulm_truth_row, by frame */
    double wavelength_m, frame_rate_hz, step_m;
    double region_m[3][2];
    int frames;
    ulm_rows wires_m, cysts_m; /* borrowed from the scene; only written */
} ulm_truth;

void ulm_truth_clear(ulm_truth *truth);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_truth, ulm_truth_clear)
