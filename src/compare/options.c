#include "compare/options.h"

#define AT(name, field, kind)                                                                      \
    .key = (name), .offset = offsetof(ulm_sensitivity_options, field), .type = (kind)

static const char *const ranges[] = {"bubble", "peak", NULL};

static const ulm_param params[] = {
    {AT("errors.max_percent", most_errors, ULM_NUMBERS), .preset = "20", .min = 0.1, .max = 100,
     .to_si = 0.01, .help = "The most false points, and the most misses, in 100 points."},
    {AT("errors.steps", steps, ULM_INTEGER), .preset = "4", .min = 1, .max = ULM_MOST_RATE_STEPS,
     .help = "Equal steps from no errors to those."},
    {AT("errors.seed", seed, ULM_INTEGER), .preset = "1", .min = 0, .max = 1e9,
     .help = "Another gives other errors, and another sample."},
    {AT("map.step_um", step_m, ULM_NUMBERS), .preset = "auto", .min = 1, .max = 1e4, .to_si = 1e-6,
     .help = "The voxel, and each point's Gaussian; by default the result's, or a tenth of the "
             "wavelength."},
    {AT("map.sample_percent", sample, ULM_NUMBERS), .preset = "auto", .min = 0.01, .max = 100,
     .to_si = 0.01,
     .help = "The share of the map's tiles that is measured; by default all, up to about 2000 "
             "tiles and 20 million points."},
    {AT("ssim.range", range, ULM_CHOICE), .preset = "bubble", .choices = ranges,
     .help = "The dynamic range in SSIM's constants: the height of one point, or of the map."},
    {AT("density.bandwidth_um", bandwidth_m, ULM_NUMBERS), .preset = "auto", .min = 1, .max = 1e5,
     .to_si = 1e-6,
     .help = "The deviation of the kernel that tells dense from sparse; by default, Scott's rule "
             "for the field."},
    {AT("density.dense_percent", dense_share, ULM_NUMBERS), .preset = "50", .min = 1, .max = 98,
     .to_si = 0.01, .help = "The share of the points that the dense region holds."},
};

const ulm_param_table ulm_sensitivity_table = {params, G_N_ELEMENTS(params),
                                               sizeof(ulm_sensitivity_options)};
