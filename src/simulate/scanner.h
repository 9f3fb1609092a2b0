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
    double ripples[ULM_SCREEN_RIPPLES][3], screen_plane[3], screen_gain_s;
    double *screen_s; /* at each element */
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

/** The screen's one-way delay at a point of the probe's face. */
double ulm_screen_delay(const ulm_scanner *scanner, const double point_m[2]);

/** Adds a point scatterer's IQ to one frame. The position is that at the middle of the frame. */
void ulm_add_echo(const ulm_scanner *scanner, const double position_m[3],
                  const double velocity_m_s[3], double strength, float complex *frame);

enum { ULM_ENVELOPE_PHASES = 64 };
