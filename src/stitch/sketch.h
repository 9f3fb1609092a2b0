/* What registration needs of a result, in memory that does not grow with its tracks. The centre
 * lines of `analyze` need several tracks in a vessel; here one will do. Lengths are in wavelengths,
 * in every file that includes this one. */
#pragma once
#include "base/buckets.h"
#include "formats/track_source.h"
#include "stitch/rigid.h"

/** A place on a track, or the mean of those in a vessel's cross-section. */
typedef struct {
    double at[3], way[3]; /* the second a unit vector, with the flow */
    float log_speed, tracks;
} ulm_mark;

enum { ULM_HULL_AXES = 13 };

typedef struct {
    GArray *waypoints; /* of ulm_mark: along a sample of the tracks */
    GArray *sections;  /* of ulm_mark: a wavelength apart, those with the most tracks first */
    ulm_buckets near_waypoints, near_sections;
    double span[3][2];             /* of the map */
    double hull[ULM_HULL_AXES][2]; /* of the sections, along a cube's axes and diagonals */
    bool planar;
} ulm_sketch;

/** Every rank gets the same. Collective. Clear the sketch on failure too. */
ulm_status ulm_sketch_result(const ulm_track_source *source, double wavelength_m,
                             ulm_sketch *sketch, ulm_error *err);
void ulm_sketch_clear(ulm_sketch *sketch);

/** How many of the first sections the search uses: large vessels show from every position. */
static inline size_t ulm_landmarks(const ulm_sketch *sketch) {
    return MIN(sketch->sections->len, 6000);
}

/** Files marks by their places. */
ulm_buckets ulm_file_marks(const ulm_mark *marks, size_t count, double cell);

static inline ulm_mark ulm_mark_moved(const ulm_affine *pose, const ulm_mark *mark) {
    ulm_mark moved = *mark;
    ulm_affine_apply(pose, mark->at, moved.at);
    ulm_rigid_turn(pose, mark->way, moved.way);
    return moved;
}

/** Gives the part of the way from a mark to a point that lies across the flow, and returns the
 *  rest. */
static inline double ulm_offset_from(const ulm_mark *mark, const double at[3], double across[3]) {
    ULM_EACH_AXIS (k)
        across[k] = at[k] - mark->at[k];
    const double along = ulm_dot(across, mark->way);
    ULM_EACH_AXIS (k)
        across[k] -= along * mark->way[k];
    return along;
}

typedef struct {
    ulm_mark mean;                 /* with no tracks if there are none */
    double spread_2, way_spread_2; /* mean squares about it, across the flow */
} ulm_cross_section;

/** Of the tracks that pass within a wavelength of the mark, and go its way. */
ulm_cross_section ulm_cross_section_at(const ulm_sketch *sketch, const ulm_mark *mark);

/** Whether a vessel here would have shown: it is clear of the map's faces, and among the tracks. */
bool ulm_sketch_sees(const ulm_sketch *sketch, const double at[3]);

/** Bits of `corner` choose the ends of x, y and z. */
static inline void ulm_sketch_corner(const ulm_sketch *sketch, int corner, double at[3]) {
    ULM_EACH_AXIS (k)
        at[k] = sketch->span[k][corner >> k & 1];
}
