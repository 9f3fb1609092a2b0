#include "cli/command.h"

static ulm_status run(const arguments *args, ulm_error *err) {
    return ulm_export(args->operands[0], args->format, args->settings, args->output, args->listener,
                      err);
}

const command export_command = {
    .name = "export",
    .usage = "RESULT --format nifti|vtk|tck|mat|csv -o DIR [--settings FILE] [--set KEY=VALUE]...",
    .summary = "Write a result's maps, images or tracks for other programs",
    .options = TAKES_OUTPUT | TAKES_SET | TAKES_SETTINGS | TAKES_FORMAT,
    .least_operands = 1,
    .most_operands = 1,
    .settings_kind = ULM_EXPORT,
    .run = run,
};
