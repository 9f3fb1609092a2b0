#include "cli/command.h"

static ulm_status run(const arguments *args, ulm_error *err) {
    return ulm_simulate(MPI_COMM_WORLD, args->settings, args->output, args->listener, err);
}

const command simulate_command = {
    .name = "simulate",
    .usage = "SCENE -o DIR [--set KEY=VALUE]...",
    .summary = "Make a recording with a known truth: channels.uff, truth.h5 and config.yaml",
    .options = ON_ALL_RANKS | TAKES_OUTPUT | TAKES_SET,
    .least_operands = 1,
    .most_operands = 1,
    .settings_kind = ULM_SCENE,
    .run = run,
};
