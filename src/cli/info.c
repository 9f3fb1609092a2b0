#include "cli/command.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static ulm_status suggest(const arguments *args, ulm_error *err) {
    char *yaml = NULL;
    const ulm_status status = ulm_suggest_configuration(args->operands, &yaml, err);
    if (status == ULM_OK)
        fputs(yaml, stdout);
    free(yaml);
    return status;
}

static ulm_status run(const arguments *args, ulm_error *err) {
    if (args->config)
        return suggest(args, err);
    ulm_status status = ULM_OK;
    for (const char *const *path = args->operands; *path && status == ULM_OK; path++) {
        char *text = NULL;
        status = ulm_describe(*path, &text, err);
        if (status == ULM_OK)
            printf("%s\n%s", *path, text);
        free(text);
    }
    return status;
}

const command info_command = {
    .name = "info",
    .usage = "FILE... [--config]",
    .summary = "Say what recordings or results hold; --config prints a starting configuration",
    .options = TAKES_CONFIG,
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = run,
};
