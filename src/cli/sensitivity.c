#include "cli/command.h"

static ulm_status run(const arguments *args, ulm_error *err) {
    return ulm_sensitivity(MPI_COMM_WORLD, args->operands[0], args->operands[1], args->settings,
                           args->output, args->listener, err);
}

const command sensitivity_command = {
    .name = "sensitivity",
    .usage = "RESULT_OR_TRUTH [TRUTH] -o DIR [--settings FILE] [--set KEY=VALUE]...",
    .summary =
        "Measure what false points and misses do to a map; with both files, choose a threshold",
    .options = TAKES_OUTPUT | TAKES_SET | TAKES_SETTINGS | ON_ALL_RANKS,
    .least_operands = 1,
    .most_operands = 2,
    .settings_kind = ULM_SENSITIVITY,
    .run = run,
};
