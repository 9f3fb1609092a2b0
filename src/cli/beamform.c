#include "cli/command.h"

static ulm_status run(const arguments *args, ulm_error *err) {
    return ulm_beamform(MPI_COMM_WORLD, args->settings, args->output, args->listener, err);
}

const command beamform_command = {
    .name = "beamform",
    .usage = "CONFIG -o FILE.h5 [--set KEY=VALUE]...",
    .summary = "Write the volumes, with no clutter filter",
    .options = ON_ALL_RANKS | TAKES_OUTPUT | TAKES_SET,
    .least_operands = 1,
    .most_operands = 1,
    .settings_kind = ULM_CONFIGURATION,
    .run = run,
};
