/* The command is a thin layer on the public API. Each sub-command is one file. */
#pragma once
#include <vasculum/vasculum.h>

enum {
    TAKES_OUTPUT = 1 << 0,
    TAKES_SET = 1 << 1,
    TAKES_DRY_RUN = 1 << 2,
    TAKES_CONFIG = 1 << 3,
    TAKES_FORMAT = 1 << 4,
    TAKES_FROM = 1 << 5,
    TAKES_SETTINGS = 1 << 6, /* its file of keys follows --settings, and is no operand */
    ON_ALL_RANKS = 1 << 7,   /* else on rank 0 alone */
};

typedef struct {
    const char *const *operands; /* NULL-ended */
    const char *output, *format, *from;
    bool dry_run, config;
    const ulm_settings *settings; /* of a sub-command that takes --set */
    const ulm_listener *listener;
} arguments;

typedef struct {
    const char *name, *usage, *summary;
    unsigned options;
    int least_operands, most_operands;
    ulm_settings_kind settings_kind;
    ulm_status (*run)(const arguments *args, ulm_error *err);
} command;

extern const command run_command, beamform_command, restore_command, simulate_command,
    score_command, info_command, export_command, analyze_command, sensitivity_command,
    train_command, sweep_command, stitch_command;

/** Prints to stderr: a bar on a terminal, an occasional line in a job's log. */
const ulm_listener *console_listener(void);

/** Ends a progress bar that was cut short. */
void console_clear(void);
