#pragma once

enum { ULM_LONGEST_PREDICTOR = 8 };

/** The weights on samples 0 to count - 1 that best estimate a signal at `at`, between or beyond
 * them (Wiener's). Its spectrum is a Gaussian of `spread` cycles a sample, over white noise of
 * relative power `noise`. A pulse with that spectrum keeps its height wherever its peak falls. */
void ulm_predictor(int count, double at, double spread, double noise, double *weights);
