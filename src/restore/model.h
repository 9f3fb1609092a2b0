/* The echoes y = H x of a reflectivity x, without a stored matrix. H spreads each voxel to its
 * delay on every channel, weighted by the element's sensitivity, and filters with the pulse; its
 * adjoint is a matched delay-and-sum. Voxels are scaled so that H^H H has ones on its diagonal. */
#pragma once
#include "beamform/das.h"
#include "restore/images.h"
#include "restore/pulse.h"

typedef struct {
    ulm_das *das; /* borrowed: the geometry, and which channels are heard */
    ulm_das_setup setup;
    ulm_box box, tile;
    size_t voxels, n_tiles, shot_samples;
    ulm_tile *tiles;   /* (shot, tile) */
    uint32_t *members; /* each tile's voxels */
    float *gains;
    ulm_banded pulse, pulse_twice;
    ulm_lanes *echoes, *trace; /* scratch: one shot, one channel */
    double largest;            /* eigenvalue of H^H H, or a little over */
} ulm_echo_model;

/** The grid with room for the scatterers just outside it, whose echoes would else be forced inside.
 *  `inner` is where the grid lies in that. */
ulm_grid ulm_grid_with_margins(const ulm_grid *grid, double wavelength_m, ulm_box *inner);

/** The samples that the model works on. */
ulm_baseband ulm_model_baseband(const ulm_beamform_job *job);

/** For a job on such a grid. */
ulm_echo_model ulm_echo_model_new(ulm_das *das, const ulm_pulse *pulse);
void ulm_echo_model_clear(ulm_echo_model *model);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_echo_model, ulm_echo_model_clear)

/** H and its adjoint. The echoes are (shot, channel, sample). */
void ulm_model_echoes(const ulm_echo_model *model, const ulm_lanes *image, ulm_lanes *echoes);
void ulm_model_adjoint(const ulm_echo_model *model, const ulm_lanes *echoes, ulm_lanes *image);

/** out = H^H H image; they are not the same array. */
void ulm_model_normal(const ulm_echo_model *model, const ulm_lanes *image, ulm_lanes *out);

/** The rows and columns of H^H H for the voxels of a box: the lower triangle, column-major. */
void ulm_model_block(const ulm_echo_model *model, ulm_box box, double complex *matrix);
