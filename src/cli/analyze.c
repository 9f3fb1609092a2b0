#include "cli/command.h"

static ulm_status run(const arguments *args, ulm_error *err) {
    return ulm_analyze(MPI_COMM_WORLD, args->operands[0], args->settings, args->output,
                       args->listener, err);
}

const command analyze_command = {
    .name = "analyze",
    .usage = "RESULT -o DIR [--settings FILE] [--set KEY=VALUE]...",
    .summary = "Measure a result's resolution, vessels, pulsatility and activation",
    .options = ON_ALL_RANKS | TAKES_OUTPUT | TAKES_SET | TAKES_SETTINGS,
    .least_operands = 1,
    .most_operands = 1,
    .settings_kind = ULM_ANALYSIS,
    .run = run,
};
