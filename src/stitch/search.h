/* Guesses at the pose of one result in another, from no start. */
#pragma once
#include "stitch/sketch.h"

typedef struct {
    ulm_affine pose; /* from the moving result to the still one */
    double at[3];    /* in the moving result: the guess holds within `radius` of here */
    double radius;
    int votes;
} ulm_guess;

/** The poses that a search allows. */
typedef struct {
    ulm_affine start;
    double turn_rad, shift; /* from there */
} ulm_bounds;

/** `at` is where the shift is measured, in the moving result. */
bool ulm_within_bounds(const ulm_bounds *bounds, const ulm_affine *pose, const double at[3]);

/** Of ulm_guess, the likeliest first. */
GArray *ulm_guess_poses(const ulm_sketch *still, const ulm_sketch *moving,
                        const ulm_bounds *bounds);
