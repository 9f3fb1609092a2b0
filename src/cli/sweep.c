#include "cli/command.h"

static ulm_status run(const arguments *args, ulm_error *err) {
    return ulm_sweep(MPI_COMM_WORLD, args->settings, args->output, args->listener, err);
}

const command sweep_command = {
    .name = "sweep",
    .usage = "CONFIG -o DIR [--set KEY=VALUE]...",
    .summary = "Find the poses of freehand 2D frames, and compound them into a volume",
    .options = ON_ALL_RANKS | TAKES_OUTPUT | TAKES_SET,
    .least_operands = 1,
    .most_operands = 1,
    .settings_kind = ULM_SWEEP,
    .run = run,
};
