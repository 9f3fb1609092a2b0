/* Diffusion restoration (DDRM, Kawar et al. 2022) of beamformed data (Zhang et al. 2023). */
#pragma once
#include "base/random.h"
#include "restore/basis.h"
#include "restore/solvers.h"

/** Draws a sample in each lane. With `whitened` it is WDRUS, else DRUS. */
void ulm_sample_by_diffusion(const ulm_problem *problem, const ulm_basis *basis, bool whitened,
                             ulm_random random, ulm_lanes *x);
