/* Tells apart the vessels in a cross-section, from the places at which tracks pierce it. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum { ULM_MOST_PIERCINGS = 48 };

typedef struct {
    double count, centre[2];
    double scatter[3]; /* sums of uu, uv and vv about the centre */
    int lumen;         /* parts that touch, or are strays of another, share one */
} ulm_lumen_part;

typedef struct {
    int count;
    ulm_lumen_part parts[ULM_MOST_PIERCINGS];
} ulm_lumens;

/** From 1 to ULM_MOST_PIERCINGS points. In a `planar` map they lie on a line. */
void ulm_find_lumens(const double (*points)[2], int count, bool planar, ulm_lumens *lumens);

/** The lumen that best explains a point, or -1 if it lies outside all. */
int ulm_lumen_at(const ulm_lumens *lumens, const double point[2]);
