/* How a frame's firings add up to volumes.
 *
 * Each component of a frame is a weighted sum of the firings' volumes. Plain compounding has one.
 * Whatever is not linear in the echoes must wait for the clutter filter, and so keeps several. */
#pragma once
#include "base/acquisition.h"
#include "base/numeric.h"

typedef enum { ULM_COHERENT, ULM_XDOPPLER, ULM_FMAS } ulm_compounding_kind;
extern const char *const ulm_compounding_choices[];

typedef struct {
    ulm_compounding_kind kind;
    /* Of consecutive firings, over and over, as in pulse inversion; none means all 1. */
    ulm_rows firing_weights;
    double axial_speed_m_s; /* motion between firings is undone up to this; 0 for not at all */
} ulm_compounding_options;

/** Firings of one wavefront that are added before beamforming, such as a multiplexed probe's. */
typedef struct {
    const ulm_wave *wave;
    size_t first_term, n_terms;
} ulm_shot;

typedef struct {
    size_t firing;
    float weight;
} ulm_term;

typedef struct {
    ulm_compounding_kind kind;
    size_t n_shots, components;
    ulm_shot *shots;
    ulm_term *terms;
    float *mix; /* (component, shot) */

    /* XDoppler and FMAS: so many components are of firings along y, and the rest along x. */
    size_t n_first_half;

    /* Coherent: the components are the moments of the firings in time, by orthogonal polynomials
     * with a mean square of 1. The first is the plain sum. */
    size_t n_firings;
    bool half_focused;      /* a firing alone, from part of the probe, is blurred along some axis */
    double most_doppler_hz; /* that they hold */
    double *times_s;        /* from the middle of the frame */
    double *weights;        /* (component, firing), before the firing weights */
} ulm_compounding;

/** Why the options do not suit the acquisition, or NULL. */
const char *ulm_compounding_obstacle(const ulm_acquisition *acquisition,
                                     const ulm_compounding_options *options);

ulm_compounding ulm_compounding_new(const ulm_acquisition *acquisition,
                                    const ulm_compounding_options *options);
void ulm_compounding_clear(ulm_compounding *compounding);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_compounding, ulm_compounding_clear)

/** What each moment holds of an echo whose phase turns at `doppler_hz`: 1, 0, 0... at rest. Returns
 *  the share of its energy that they hold together. */
double ulm_moments_of(const ulm_compounding *compounding, double doppler_hz,
                      double complex *moments);

enum { ULM_MOST_MOMENTS = 8 };
