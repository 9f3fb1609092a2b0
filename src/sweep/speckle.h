/* Frames reduced to their speckle: the envelope over its local mean, cut into patches. Pairs of
 * numbers here are along x and z. */
#pragma once
#include "base/error.h"
#include "sweep/frames.h"

enum { ULM_SPECKLE_PATCH = 32, ULM_SPECKLE_LEAST = 48 };

typedef enum { ULM_PIXELS_AUTO, ULM_PIXELS_LINEAR, ULM_PIXELS_LOG } ulm_pixel_scale;

typedef struct {
    double nepers; /* in one unit of a compressed pixel; 0 for envelopes */
    int bin[2];    /* pixels that are merged, so that a patch holds many speckles */
} ulm_speckle_style;

/** What one patch of one frame looks like. */
typedef struct {
    float dimness; /* the mean of one over the local power */
    float patchiness, contrast, skew;
    float grain[2]; /* its correlation with itself, one pixel on */
} ulm_speckle_traits;

typedef struct {
    int corner[2];
    double at_m[3]; /* its centre */
    size_t row;
    bool live;
} ulm_speckle_patch;

typedef struct {
    int size[2];
    double step_m[2], centre_m[3];
    size_t frames, n_patches, n_rows;
    int16_t *values; /* (frame, z, x) */
    ulm_speckle_patch *patches;
    ulm_speckle_traits *traits; /* (frame, patch) */
} ulm_speckle;

ulm_speckle_style ulm_speckle_style_of(const ulm_sweep_frames *frames, ulm_pixel_scale scale);

/** Clear it on failure too. */
ulm_status ulm_speckle_new(const ulm_sweep_frames *frames, ulm_speckle_style style,
                           ulm_speckle *speckle, ulm_error *err);
void ulm_speckle_clear(ulm_speckle *speckle);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_speckle, ulm_speckle_clear)

/** Of a patch of `frame` with the window of `other` so many pixels on. NaN if either is blank, or
 *  the window leaves the image. */
float ulm_speckle_correlation(const ulm_speckle *speckle, size_t frame, size_t other, size_t patch,
                              int dx, int dz);
