/* The solvers. Each works on b = H^H y, in units in which the noise of the echoes is 1. */
#pragma once
#include "restore/model.h"

typedef struct {
    const ulm_echo_model *model;
    const ulm_lanes *b;
    double ridge; /* the noise's variance over the reflectivity's */
    int iterations;
    const float *parameters; /* of the learned methods */
} ulm_problem;

typedef void ulm_solver(const ulm_problem *problem, ulm_lanes *x);
ulm_solver ulm_solve_tikhonov, ulm_solve_fista, ulm_solve_tv, ulm_solve_unrolled, ulm_solve_pnp;

/** out = b - H^H H x */
void ulm_misfit(const ulm_problem *problem, const ulm_lanes *x, ulm_lanes *out);

/** The weight of the L1 norm. Noise alone exceeds it in one voxel of 55. */
#define ULM_L1_WEIGHT 2.0

/** (H^H H + ridge + roughness D^H D) x, where D takes the differences between neighbours. */
typedef struct {
    const ulm_echo_model *model;
    double ridge, roughness;
} ulm_system;

/** Improves x by conjugate gradients. `residual` is the right-hand side less the system times x,
 * before and after. */
void ulm_conjugate_gradients(const ulm_system *system, int iterations, ulm_lanes *x,
                             ulm_lanes *residual);
