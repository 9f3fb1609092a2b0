/* The simulated probe and its sequence, and the echoes that it records. Waves are rays with soft
 * shadows at the aperture's edge; elements have their directivity at the centre frequency. */
#pragma once
#include "simulate/scene.h"

enum { ULM_SCREEN_RIPPLES = 40 };

typedef struct {
    const ulm_scene *scene;
    ulm_acquisition acquisition;
    bool *hears;                 /* (wave, element) */
    double (*apertures_m)[2][2]; /* per wave: the spans of x and y that fire */
    double ripples[ULM_SCREEN_RIPPLES][3], screen_plane[3], screen_gain;
    double *screen; /* ulm_screen_height() at each element, if no ray to it crosses elsewhere; or
                       NULL */
    size_t taps;
    float *envelope; /* (fraction of a sample, tap) */
} ulm_scanner;

/** Borrows the scene. */
ulm_scanner ulm_scanner_new(const ulm_scene *scene);
void ulm_scanner_clear(ulm_scanner *scanner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_scanner, ulm_scanner_clear)

/** The samples in one frame: waves x channels x samples. */
static inline size_t ulm_frame_samples(const ulm_acquisition *a) {
    return a->n_waves * a->n_elements * a->n_samples;
}

/** The screen at a point, with an RMS of 1 over the probe's face; 0 if there is none. */
double ulm_screen_height(const ulm_scanner *scanner, const double point_m[2]);

/** The same for a ray that bends there, by Fermat's principle. `point_m` is where it would cross if
 * straight, and missing that by d lengthens its way by d squared over twice `lever_m`. That detour
 * counts as height. */
double ulm_refracted_height(const ulm_scanner *scanner, const double point_m[2], double lever_m);

typedef struct {
    double position_m[3]; /* at the middle of the frame */
    double velocity_m_s[3], strength;
    const float complex *responses; /* to each of the scene's pulses; NULL if it is linear */
} ulm_scatterer;

/** Adds its IQ to one frame. */
void ulm_add_echo(const ulm_scanner *scanner, const ulm_scatterer *scatterer, float complex *frame);

enum { ULM_ENVELOPE_PHASES = 64 };
