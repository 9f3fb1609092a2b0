/* The structs of a Verasonics Vantage script, which say what the rows of a receive buffer hold. */
#pragma once
#include "readers/format.h"

typedef struct {
    ulm_mat *trans, *resource, *tw, *tx, *receive, *event, *seq_control;
} ulm_vantage;

/** One acquisition in a frame of the buffer. Indices count from 0. */
typedef struct {
    size_t tx, receive;
    size_t first_row, rows;
    double interval_s; /* to the next; NaN if the script does not say */
    bool adds;         /* onto the rows of an earlier one */
} ulm_vantage_step;

/** What one frame of a buffer holds, in the order of the events. Buffers count from 1. */
ulm_status ulm_vantage_steps(const ulm_vantage *script, size_t buffer, GArray *steps,
                             ulm_error *err);

/** Whether two steps fire and listen alike. */
bool ulm_vantage_alike(const ulm_vantage *script, const ulm_vantage_step *a,
                       const ulm_vantage_step *b);

/** The least number of steps after which they repeat: the firings of one volume. */
size_t ulm_vantage_period(const ulm_vantage *script, const GArray *steps);

/** Sets the recording's acquisition from the steps of one volume, and its columns as the scanner's
 *  `channels` are wired. */
ulm_status ulm_vantage_describe(const ulm_vantage *script, const ulm_vantage_step *steps,
                                size_t count, size_t channels, ulm_recording *recording,
                                ulm_error *err);
