#include "cli/command.h"

static ulm_status run(const arguments *args, ulm_error *err) {
    if (args->dry_run)
        return ulm_dry_run(MPI_COMM_WORLD, args->settings, args->listener, err);
    return ulm_run(MPI_COMM_WORLD, args->settings, args->output, args->listener, err);
}

const command run_command = {
    .name = "run",
    .usage = "CONFIG -o DIR [--set KEY=VALUE]... [--dry-run]",
    .summary = "Turn a recording into tracks and maps: DIR/result.h5 and DIR/report.html",
    .options = ON_ALL_RANKS | TAKES_OUTPUT | TAKES_SET | TAKES_DRY_RUN,
    .least_operands = 1,
    .most_operands = 1,
    .settings_kind = ULM_CONFIGURATION,
    .run = run,
};
