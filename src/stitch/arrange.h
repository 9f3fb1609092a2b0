/* The poses of all results, from their sketches. */
#pragma once
#include "stitch/sketch.h"

typedef struct {
    MPI_Comm comm;
    size_t count;
    const ulm_sketch *sketches;
    const char *const *names;
    const ulm_affine *starts; /* or NULL */
    double turn_rad, shift;   /* the most, from there */
    double wavelength_m;
    const ulm_listener *listener;
} ulm_arrangement;

/** Fills the poses, which lead to the first result's coordinates, and their standard errors.
 * Refuses results that it cannot place for certain. Collective. */
ulm_status ulm_arrange(const ulm_arrangement *arrangement, ulm_affine *poses, double *errors,
                       ulm_error *err);
