#include "cli/command.h"

#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const command *const commands[] = {
    &run_command,         &beamform_command, &restore_command, &simulate_command,
    &score_command,       &info_command,     &export_command,  &analyze_command,
    &sensitivity_command, &train_command,    &sweep_command,   &stitch_command};

static bool is_rank_zero(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == 0;
}

static ulm_status misused(const command *c, const char *problem, ulm_error *err) {
    g_snprintf(err->text, sizeof err->text, "%s\nusage: vasculum %s %s", problem, c->name,
               c->usage);
    return ULM_EINPUT;
}

static void print_overview(void) {
    puts("vasculum: 3D ultrasound localization microscopy. Runs alone, or under mpirun or srun.\n");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        printf("  vasculum %s %s\n      %s\n", commands[i]->name, commands[i]->usage,
               commands[i]->summary);
    puts("\n'vasculum COMMAND --help' lists a command's keys; 'vasculum --version' gives the "
         "version.");
}

static void print_help(const command *c) {
    printf("usage: vasculum %s %s\n%s\n", c->name, c->usage, c->summary);
    if (c->options & TAKES_SET) {
        char *reference = ulm_settings_reference(c->settings_kind);
        printf("\n%s", reference);
        free(reference);
    }
}

static ulm_status execute(const command *c, arguments *args, const char *keys_path,
                          char **overrides, ulm_error *err) {
    ulm_settings *settings = NULL;
    ulm_status status = ULM_OK;
    if (c->options & TAKES_SET)
        status = ulm_settings_load(MPI_COMM_WORLD, c->settings_kind,
                                   c->options & TAKES_SETTINGS ? keys_path : args->operands[0],
                                   (const char *const *)overrides, &settings, err);
    args->settings = settings;
    if (status == ULM_OK && (c->options & ON_ALL_RANKS || is_rank_zero()))
        status = c->run(args, err);
    MPI_Bcast(&status, sizeof status, MPI_BYTE, 0, MPI_COMM_WORLD);
    ulm_settings_free(settings);
    return status;
}

static ulm_status parse_and_execute(const command *c, int argc, char **argv, ulm_error *err) {
    g_autofree char *output = NULL, *format = NULL, *from = NULL, *keys_path = NULL;
    g_auto(GStrv) overrides = NULL, operands = NULL;
    gboolean dry_run = false, config = false, help = false;
    /* File-name arguments come through as bytes, whatever the locale. */
    const struct {
        unsigned needs;
        GOptionEntry entry[2];
    } options[] = {
        {TAKES_OUTPUT, {{"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, NULL, NULL}}},
        {TAKES_SET, {{"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &overrides, NULL, NULL}}},
        {TAKES_FORMAT, {{"format", 0, 0, G_OPTION_ARG_FILENAME, &format, NULL, NULL}}},
        {TAKES_FROM, {{"from", 0, 0, G_OPTION_ARG_FILENAME, &from, NULL, NULL}}},
        {TAKES_SETTINGS, {{"settings", 0, 0, G_OPTION_ARG_FILENAME, &keys_path, NULL, NULL}}},
        {TAKES_DRY_RUN, {{"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, NULL, NULL}}},
        {TAKES_CONFIG, {{"config", 0, 0, G_OPTION_ARG_NONE, &config, NULL, NULL}}},
        {0, {{"help", 'h', 0, G_OPTION_ARG_NONE, &help, NULL, NULL}}},
        {0, {{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands, NULL, NULL}}},
    };
    g_autoptr(GOptionContext) parser = g_option_context_new(NULL);
    g_autoptr(GError) failure = NULL;
    g_option_context_set_help_enabled(parser, false);
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if ((c->options & options[i].needs) == options[i].needs)
            g_option_context_add_main_entries(parser, options[i].entry, NULL);
    if (!g_option_context_parse(parser, &argc, &argv, &failure))
        return misused(c, failure->message, err);
    if (help) {
        if (is_rank_zero())
            print_help(c);
        return ULM_OK;
    }
    operands = operands ? operands : g_new0(char *, 1);
    const int count = (int)g_strv_length(operands);
    if (count < c->least_operands || count > c->most_operands)
        return misused(c, count < c->least_operands ? "a file is missing" : "too many files", err);
    if (c->options & TAKES_OUTPUT && !dry_run && (!output || !*output))
        return misused(c, "-o is missing", err);
    if (c->options & TAKES_FORMAT && !format)
        return misused(c, "--format is missing", err);
    arguments args = {(const char *const *)operands,
                      output,
                      format,
                      from,
                      dry_run,
                      config,
                      NULL,
                      console_listener()};
    return execute(c, &args, keys_path, overrides, err);
}

static ulm_status dispatch(int argc, char **argv, ulm_error *err) {
    const char *word = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(word, commands[i]->name))
            return parse_and_execute(commands[i], argc - 1, argv + 1, err);
    const bool version = g_str_equal(word, "--version");
    if (!version && !g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, word)) {
        g_snprintf(err->text, sizeof err->text, "'%s' is not a command; see 'vasculum --help'",
                   word);
        if (argc < 2)
            g_strlcpy(err->text, "name a command; see 'vasculum --help'", sizeof err->text);
        return ULM_EINPUT;
    }
    if (is_rank_zero() && version)
        printf("vasculum %s\n", ulm_version());
    else if (is_rank_zero())
        print_overview();
    return ULM_OK;
}

static volatile sig_atomic_t speaks;

/* Files get their names only when they are whole, so there is nothing to finish. */
static void stop_early(int signal) {
    static const char notice[] = "vasculum: stopped by a signal; run the same command to go on\n";
    const int try_again = 75; /* EX_TEMPFAIL */
    (void)signal;
    if (speaks)
        (void)!write(STDERR_FILENO, notice, sizeof notice - 1);
    /* Until the signal has reached every rank: one that saw another vanish would fail instead. */
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    ulm_abandon();
    _exit(try_again);
}

int main(int argc, char **argv) {
    ulm_error err;
    struct sigaction stopping = {.sa_handler = stop_early};
    sigfillset(&stopping.sa_mask);
    sigaction(SIGUSR1, &stopping, NULL);
    sigaction(SIGTERM, &stopping, NULL);
    ulm_start(&argc, &argv);
    speaks = is_rank_zero();
    ulm_status status = dispatch(argc, argv, &err);
    if (status == ULM_OK && fflush(stdout) != 0) {
        g_strlcpy(err.text, "cannot write to standard output", sizeof err.text);
        status = ULM_EFAILED;
    }
    speaks = false; /* after a failure, mpirun signals the ranks that are still leaving */
    console_clear();
    if (status != ULM_OK && is_rank_zero())
        fprintf(stderr, "vasculum: %s\n", err.text);
    ulm_stop();
    return (int)status;
}
