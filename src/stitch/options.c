#include "stitch/options.h"

#include <math.h>

#define AT(name, field, kind)                                                                      \
    .key = (name), .offset = offsetof(ulm_stitch_options, field), .type = (kind)

static const char *const uses[] = {"auto", "start", "fixed", NULL};

static const ulm_param params[] = {
    {AT("poses.file", poses_path, ULM_PATHS), .preset = "auto", .one_file = true,
     .help = "A table with a row for each result; by default none."},
    {AT("poses.use", use, ULM_CHOICE), .preset = "auto", .choices = uses,
     .help = "Whether its poses start the search, or are taken as they are; `auto` takes them as "
             "they are if any result is 2D."},
    {AT("search.turn_deg", turn_rad, ULM_NUMBERS), .preset = "60", .min = 1, .max = 180,
     .to_si = M_PI / 180,
     .help = "The most by which two results are turned against each other, beyond what the table "
             "says."},
    {AT("search.shift_mm", shift_m, ULM_NUMBERS), .preset = "auto", .min = 0.01, .max = 1000,
     .to_si = 1e-3,
     .help = "The most by which their overlap is shifted from there; by default 2 with a table, "
             "and without one no limit."},
};

const ulm_param_table ulm_stitch_table = {params, G_N_ELEMENTS(params), sizeof(ulm_stitch_options)};
