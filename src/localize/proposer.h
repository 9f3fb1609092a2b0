/* Runs the network over one block's frames as they come, holding only the sites that it keeps of
 * the last few. */
#pragma once
#include "localize/localizer.h"
#include "network/weights.h"

typedef struct ulm_proposer ulm_proposer;

/** Borrows both. */
ulm_proposer *ulm_proposer_new(const ulm_weights *weights, const ulm_calibration *calibration);
void ulm_proposer_free(ulm_proposer *proposer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ulm_proposer, ulm_proposer_free)

/** Takes the next frame. Appends the spots of any earlier frames whose context is now complete, or
 *  of all that are left if this is the `last`. */
void ulm_propose(ulm_proposer *proposer, const ulm_frame *frame, bool last, GArray *spots);

/** Adds the bytes of all its layers and wirings in all frames so far; and those of the layers if
 *  every voxel had been a site. */
void ulm_add_layer_bytes(const ulm_proposer *proposer, double *sparse, double *dense);

/** About the most that so many take at one time. */
double ulm_proposer_bytes(size_t proposers);
