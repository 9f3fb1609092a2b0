#include "cli/command.h"

#include <limits.h>

static ulm_status run(const arguments *args, ulm_error *err) {
    return ulm_stitch(MPI_COMM_WORLD, args->operands, args->settings, args->output, args->listener,
                      err);
}

const command stitch_command = {
    .name = "stitch",
    .usage = "RESULT RESULT... -o DIR [--settings FILE] [--set KEY=VALUE]...",
    .summary = "Join the results of overlapping probe positions into one",
    .options = ON_ALL_RANKS | TAKES_OUTPUT | TAKES_SET | TAKES_SETTINGS,
    .least_operands = 2,
    .most_operands = INT_MAX,
    .settings_kind = ULM_STITCHING,
    .run = run,
};
