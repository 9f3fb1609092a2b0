/* The sizes of the f-k transforms: the smallest whose periods wrap no echo into the grid. */
#pragma once
#include "beamform/baseband.h"

typedef struct {
    double origin_m, pitch_m;
    size_t sites;     /* of the probe's lattice; 1 across a linear array */
    size_t period;    /* in pitches: the length of the transform */
    size_t harmonics; /* image frequencies run from -harmonics to harmonics, over several periods */
    double slope;     /* the aperture's half width over the depth */
} ulm_fk_axis;

typedef struct {
    ulm_fk_axis axes[2];
    double face_m;    /* the elements' z */
    double soft_edge; /* of the aperture, as a slope */
    /* Time counts from when the wave leaves each element, and the same samples serve all. */
    ulm_baseband window;
    size_t time_period, depth_period; /* in samples, and in voxels */
} ulm_fk_plan;

/** The samples at each end of the window that fade it out. */
enum { ULM_FK_FADE = 4 };

/** Returns why the job cannot be done this way, or NULL. */
const char *ulm_fk_make_plan(const ulm_beamform_job *job, ulm_fk_plan *plan);

static inline size_t ulm_fk_site(const ulm_fk_axis *axis, double position_m) {
    return (size_t)lround((position_m - axis->origin_m) / axis->pitch_m);
}

/** The image frequency of harmonic 1, in cycles a metre. */
static inline double ulm_fk_spacing(const ulm_fk_axis *axis) {
    return 1 / ((double)axis->period * axis->pitch_m);
}
