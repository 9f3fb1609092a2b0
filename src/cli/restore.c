#include "cli/command.h"

static ulm_status run(const arguments *args, ulm_error *err) {
    return ulm_restore(MPI_COMM_WORLD, args->settings, args->output, args->listener, err);
}

const command restore_command = {
    .name = "restore",
    .usage = "CONFIG -o FILE.h5 [--set KEY=VALUE]...",
    .summary = "Write volumes from an inverse solver, which needs fewer transmits",
    .options = ON_ALL_RANKS | TAKES_OUTPUT | TAKES_SET,
    .least_operands = 1,
    .most_operands = 1,
    .settings_kind = ULM_CONFIGURATION,
    .run = run,
};
