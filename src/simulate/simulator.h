/* Makes any frame of a scene's recording: bubbles, moving tissue and noise. */
#pragma once
#include "base/points.h"
#include "simulate/scanner.h"

enum { ULM_TISSUE_POSES = 4, ULM_BUBBLE_SIZES = 16 };

typedef struct {
    const ulm_scanner *scanner;
    const GArray *truth;
    GArray *outside; /* the same, of the bubbles beside the region */
    GArray *specks;  /* of ulm_speck */
    float complex responses[ULM_BUBBLE_SIZES][ULM_MOST_PULSES];
    double gain; /* makes a unit bubble at the centre peak at 100 */
    /* (pose, wave, channel, sample): the tissue at moments of the heartbeat, if nothing else moves
     * it */
    float complex *poses;
    float complex *hiss; /* a stock of noise */
} ulm_simulator;

/** Borrows the scanner and the truth's rows. */
ulm_simulator ulm_simulator_new(const ulm_scanner *scanner, const GArray *truth);
void ulm_simulator_clear(ulm_simulator *simulator);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_simulator, ulm_simulator_clear)

/** The most that firing weights of unit energy which cancel linear echoes leave of the bubbles, in
 *  decibels over a unit pulse's echo. Minus infinity if they are linear themselves. */
double ulm_nonlinear_echo_db(const ulm_simulator *simulator);

/** Fills (wave, channel, sample). For RF, the real parts are the samples. */
void ulm_simulate_frame(const ulm_simulator *simulator, size_t frame, float complex *samples);
