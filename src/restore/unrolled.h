/* FISTA cut to a few iterations, each with a trained step, threshold and momentum (Gregor and LeCun
 * 2010). */
#pragma once
#include "restore/solvers.h"

/** The mean log of the relative squared error against the true images; adds its gradient. */
double ulm_unrolled_loss(const ulm_problem *problem, const ulm_lanes *truth, float *gradients);
