#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>

static ulm_status run(const arguments *args, ulm_error *err) {
    char *json = NULL;
    const ulm_status status = ulm_score(args->operands[0], args->operands[1], &json, err);
    if (status == ULM_OK)
        puts(json);
    free(json);
    return status;
}

const command score_command = {
    .name = "score",
    .usage = "RESULT TRUTH_OR_RESULT",
    .summary = "Print a result's accuracy against a simulation's truth, or its map against "
               "another's, as JSON",
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
