/* The delays, weights and phases of the f-k method, worked out once. */
#pragma once
#include "beamform/fk_plan.h"

enum { ULM_FK_FRACTIONS = 64 }; /* of a sample, to which a transmit delay's envelope is rounded */

typedef struct {
    ulm_banded matrix;  /* a view: gives the window, advanced by the transmit delay */
    float complex gain; /* the carrier's phase over that delay */
    size_t site;        /* (x, y) of the lattice */
    bool shares_site;   /* with an earlier channel */
    size_t resampler;   /* of which `matrix` is a part */
} ulm_fk_channel;

typedef struct {
    ulm_banded resamplers[ULM_FK_FRACTIONS];
    ulm_fk_channel *channels; /* (shot, channel) */
    float *taper; /* over the window: fades its ends, and undoes the interpolator's droop */
    ulm_fk_setup setup;
    ulm_fk_shot *shots;
    double wavelength_m;
    double cycles;         /* the phase that every column has */
    double to_centre_m[2]; /* from the lattice's origin to the middle of the grid */
    ulm_harmonics harmonics[2];
    float *depth_gain;
} ulm_fk_tables;

ulm_fk_tables ulm_fk_tables_new(const ulm_beamform_job *job, const ulm_compounding *compounding,
                                const ulm_fk_plan *plan);
void ulm_fk_tables_clear(ulm_fk_tables *tables);

ulm_fk_column ulm_fk_column_at(const ulm_fk_tables *tables, const ulm_fk_plan *plan, int kx,
                               int ky);

/** A harmonic along x or y at one voxel. Its phase is 0 in the middle of the grid. */
double complex ulm_fk_harmonic(const ulm_fk_axis *axis, const ulm_grid *grid, int k, int harmonic,
                               size_t voxel);
