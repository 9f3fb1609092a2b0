/* The model of an ensemble's echoes: bubbles that move and turn their phase smoothly. Every rank of
 * a team holds all of it. Lengths are in voxels, and amplitudes in units of the noise. */
#pragma once
#include "base/points.h"
#include "clutter/clutter.h"
#include "localize/localizer.h"

/** A bubble in one frame. */
typedef struct {
    int frame, fitted; /* how many times */
    float at[3];
    float complex amplitude; /* 0 until it has been fitted */
    /* What the frame says there, once the other bubbles are subtracted. */
    float complex echo;
    float measured[3], weight[3]; /* the position, and one over its variance */
    float sharpness[3], tilt[3];  /* 1 and 0 for an echo in the shape of the PSF */
    float stray;                  /* the power that its neighbours may leave unexplained */
    float overlap;                /* the squared PSF at the nearest other bead */
    float crowding;               /* the sum over the others of that times their magnitude */
    float complex twin; /* the PSF at the nearest bead of a longer path, at their relative phase */
} ulm_bead;

enum { ULM_SHORTEST_PATH = 4 };

/** Beads in consecutive frames. */
typedef struct {
    guint first, count;
} ulm_path;

typedef struct {
    GArray *paths, *beads;
} ulm_paths;

ulm_paths ulm_paths_new(void);
void ulm_paths_clear(ulm_paths *paths);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_paths, ulm_paths_clear)

/** Clears `paths`, and moves `fresh` into it. */
void ulm_paths_replace(ulm_paths *paths, ulm_paths *fresh);

static inline ulm_bead *ulm_beads_of(const ulm_paths *paths, guint path, guint *count) {
    const ulm_path p = g_array_index(paths->paths, ulm_path, path);
    *count = p.count;
    return &g_array_index(paths->beads, ulm_bead, p.first);
}

void ulm_path_begin(ulm_paths *paths);

/** Appends beads to the last path. A gap before them is bridged by a straight line, and those in
 *  frames that it already has are skipped. */
void ulm_path_append(ulm_paths *paths, const ulm_bead *beads, size_t count);

typedef struct {
    float at[3];
    guint bead, path;
} ulm_bead_entry;

/** The beads by frame and depth. */
typedef struct {
    int depths;
    guint *starts; /* into `entries`, by (frame, z) */
    ulm_bead_entry *entries;
} ulm_bead_index;

ulm_bead_index ulm_index_beads(const ulm_paths *paths, const ulm_field *field);
void ulm_bead_index_clear(ulm_bead_index *index);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_bead_index, ulm_bead_index_clear)

static inline size_t ulm_bead_bin(const ulm_bead_index *index, int frame, int z) {
    return (size_t)frame * (size_t)index->depths + (size_t)CLAMP(z, 0, index->depths - 1);
}

/** Visits the entries of a frame whose z rounds to `low` to `high`. */
#define ULM_EACH_BEAD(e, index, frame, low, high)                                                  \
    for (const ulm_bead_entry *(                                                                   \
             e) = (index)->entries + (index)->starts[ulm_bead_bin(index, frame, low)],             \
           *end_ = (index)->entries + (index)->starts[ulm_bead_bin(index, frame, high) + 1];       \
         (e) < end_; (e)++)

/** What the steps of the refit share. */
typedef struct {
    const ulm_field *field; /* whitened */
    const ulm_tissue *tissue;
    ulm_frame like;           /* every frame: the calibration, noise and thresholds */
    double voxel[3];          /* in wavelengths */
    double radians_per_voxel; /* that an echo's phase turns as its bubble moves along z */
    double steady_frames;     /* over which speeds may be smoothed, as pulsation allows */
} ulm_stage_set;

static inline void ulm_widen(const float from[3], double to[3]) {
    ULM_EACH_AXIS (k)
        to[k] = from[k];
}

static inline bool ulm_bead_is_inside(const ulm_stage_set *set, const ulm_bead *bead) {
    bool inside = bead->frame >= 0 && (size_t)bead->frame < set->field->frames;
    ULM_EACH_AXIS (k)
        inside &=
            bead->at[k] > -0.5F && bead->at[k] < (float)set->field->blocks.whole.size[k] - 0.5F;
    return inside;
}
