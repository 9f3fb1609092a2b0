/* A smooth displacement of the whole volume: a polynomial of the second degree. Displacements are
 * in wavelengths, and places run from -1 to 1 along the grid's longest side. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum { ULM_WARP_TERMS = 10 }; /* 1, x, y, z, and their products */

typedef struct {
    double terms[3][ULM_WARP_TERMS];
} ulm_warp;

typedef struct {
    double place[3], displacement[3];
} ulm_landmark;

void ulm_warp_at(const ulm_warp *warp, const double place[3], double displacement[3]);

/** sum += weight times `other` */
void ulm_warp_add(ulm_warp *sum, double weight, const ulm_warp *other);

/** Its rotation at the centre, in wavelengths at a distance of 1. */
void ulm_warp_turn(const ulm_warp *warp, double turn[3]);

typedef enum {
    ULM_WARP_RIGID,
    ULM_WARP_SUPPLE,
    ULM_WARP_AS_NEEDED /* only as supple as the landmarks prove */
} ulm_warp_kind;

/** Fits it, unswayed by a few wrong landmarks. Returns how many agree with it. */
size_t ulm_warp_fit(const ulm_landmark *landmarks, size_t count, ulm_warp_kind kind,
                    ulm_warp *warp);
