#include "cli/command.h"

static ulm_status run(const arguments *args, ulm_error *err) {
    ulm_settings *from = NULL;
    ulm_status status = ULM_OK;
    if (args->from)
        status = ulm_settings_load(MPI_COMM_WORLD, ULM_CONFIGURATION, args->from, NULL, &from, err);
    if (status == ULM_OK)
        status = ulm_train(MPI_COMM_WORLD, args->settings, from, args->output, args->listener, err);
    ulm_settings_free(from);
    return status;
}

const command train_command = {
    .name = "train",
    .usage = "[SETTINGS] -o WEIGHTS.h5 [--from CONFIG] [--set KEY=VALUE]...",
    .summary = "Train the network on simulated bubbles; --from fine-tunes it to a recording",
    .options = ON_ALL_RANKS | TAKES_OUTPUT | TAKES_SET | TAKES_FROM,
    .least_operands = 0,
    .most_operands = 1,
    .settings_kind = ULM_TRAINING,
    .run = run,
};
