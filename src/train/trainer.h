/* Trains a network with Adam, on clips that are made as they are needed. */
#pragma once
#include "network/weights.h"
#include "parallel/world.h"
#include "settings/table.h"
#include "train/loss.h"

typedef enum { ULM_TRAIN_DETECTOR, ULM_TRAIN_SWEEP, ULM_TRAIN_RESTORER } ulm_trained_model;

typedef struct {
    ulm_trained_model model;
    int steps, clips_per_step, seed;
    double learning_rate;
    char **start;          /* NULL-ended, or NULL */
    char **sweeps;         /* likewise */
    const GArray *lessons; /* of sweeps, made before the first step; else NULL */
} ulm_training;

extern const ulm_param_table ulm_training_table;

/** What a model learns from. */
typedef struct {
    const ulm_model *model;
    int steps;       /* by default, from random weights */
    const char *key; /* that names its weights in a configuration */
    /** Makes a clip, and adds the gradient of its loss. NULL for a model with lessons. */
    ulm_tally (*learn)(const ulm_measured *measured, ulm_random *random, const float *parameters,
                       float *gradients);
} ulm_course;

const ulm_course *ulm_course_of(const ulm_training *training);

/** Takes step number `weights->steps`. Ranks share out its clips, and every rank ends with the
 *  same weights as one rank alone would. `measured` may be NULL. Collective. */
ulm_tally ulm_train_step(MPI_Comm comm, const ulm_training *training, const ulm_measured *measured,
                         ulm_weights *weights);
