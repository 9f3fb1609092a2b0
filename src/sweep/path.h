/* The poses that best explain every link: where each patch was found, and how alike it was. */
#pragma once
#include "sweep/curve.h"

typedef struct {
    ulm_links *links;
    const ulm_curve_row *curve;
    ulm_affine *poses; /* from each frame's coordinates to the first's */
    /* An IMU's orientation at each frame, or NULL; and the error with which each one counts. */
    const ulm_affine *attitudes;
    double attitude_error;
} ulm_sweep_path;

/** Places each frame from those before it, which settles where the probe turns back. */
void ulm_path_follow(const ulm_sweep_path *path);

/** Moves all the poses together. */
void ulm_path_refine(const ulm_sweep_path *path);

/** Links key frames to those of an earlier pass over the same place. Returns how many links it
 *  added, with their likeness as yet from the curve's own model of noise. */
size_t ulm_path_revisit(const ulm_sweep_path *path);
