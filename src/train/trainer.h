/* Trains the detector with Adam, on clips that are made as they are needed. */
#pragma once
#include "network/weights.h"
#include "parallel/world.h"
#include "settings/table.h"
#include "train/loss.h"

typedef struct {
    int steps, clips_per_step, seed;
    double learning_rate;
    char **start; /* NULL-ended, or NULL */
} ulm_training;

extern const ulm_param_table ulm_training_table;

/** Takes step number `weights->steps`. Ranks share out its clips, and every rank ends with the
 *  same weights as one rank alone would. `measured` may be NULL. Collective. */
ulm_tally ulm_train_step(MPI_Comm comm, const ulm_training *training, const ulm_measured *measured,
                         ulm_weights *weights);
