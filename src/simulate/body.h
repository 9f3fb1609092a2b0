/* The subject: how it moves, and the scatterers of its tissue and skull. */
#pragma once
#include "simulate/scene.h"

/** Where drift and breathing have taken a point; at time 0 they have not moved it. */
void ulm_body_move(const ulm_scene *scene, double time_s, const double rest_m[3], double at_m[3]);

/** Whether nothing but the heartbeat moves the tissue. */
bool ulm_body_only_beats(const ulm_scene *scene);

typedef struct {
    double rest_m[3], strength;
    double churn_hz, churn_cycles;
} ulm_speck;

/** Of ulm_speck: the scene's `tissue_scatterers`, and then the skull's. */
GArray *ulm_make_specks(const ulm_scene *scene);

/** `beat` runs from -1 to 1. */
void ulm_speck_at(const ulm_scene *scene, const ulm_speck *speck, double time_s, double beat,
                  double at_m[3]);
