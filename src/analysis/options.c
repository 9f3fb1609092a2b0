#include "analysis/options.h"

#define AT(name, field, kind)                                                                      \
    .key = (name), .offset = offsetof(ulm_analysis_options, field), .type = (kind)

static const ulm_param params[] = {
    {AT("resolution.step_um", resolution.step_m, ULM_NUMBERS), .preset = "auto", .min = 0.5,
     .max = 1e4, .to_si = 1e-6,
     .help = "Voxel size of the half maps; by default the map's, or down to a quarter of it where "
             "that would limit the figure."},
    {AT("resolution.most_voxels", resolution.most_voxels, ULM_INTEGER), .preset = "512", .min = 32,
     .max = 8192,
     .help = "Along a side of the transform. A larger map is wrapped round it, which samples the "
             "same spectrum at fewer frequencies."},
    {AT("width.lines_mm", lines_m, ULM_ROWS), .preset = "auto", .count = 6, .min = -1000,
     .max = 1000, .to_si = 1e-3,
     .help = "Lines across vessels, each [x, y, z, x, y, z]; by default none."},
    ULM_ATLAS_PARAMS(offsetof(ulm_analysis_options, regions)),
    {AT("heart.triggers", triggers_path, ULM_PATHS), .preset = "auto", .one_file = true,
     .help = "A table of the beats' times; by default they are found from the recording."},
    {AT("heart.rate_hz", heart_span_hz, ULM_NUMBERS), .preset = "[0.7, 15]", .count = 2,
     .spans = true, .min = 0.2, .max = 50, .help = "Where the heart's rate is looked for."},
    {AT("stimulus.file", stimulus_path, ULM_PATHS), .preset = "auto", .one_file = true,
     .help = "A table of `onset` and `duration`, or of `time` and `value`; by default none."},
    {AT("stimulus.delay_s", stimulus_delay_s, ULM_NUMBERS), .preset = "0", .min = -1e5, .max = 1e5,
     .help = "Added to its times: the vessels' lag, and any offset of its clock."},
    {AT("sensing.capillary_mm_s", sensing.capillary_speed_m_s, ULM_NUMBERS), .preset = "2",
     .min = 0, .max = 100, .to_si = 1e-3, .help = "Slower tracks are classed as capillary."},
    {AT("sensing.glomerulus_um", sensing.glomerulus_m, ULM_NUMBERS), .preset = "200", .min = 10,
     .max = 2000, .to_si = 1e-6,
     .help = "The width within which a track's dwell and winding are measured."},
    {AT("sensing.dwell_s", sensing.dwell_s, ULM_NUMBERS), .preset = "0.1", .min = 0, .max = 100,
     .help = "A track in a glomerulus stays within that width for so long."},
    {AT("sensing.winding", sensing.winding, ULM_NUMBERS), .preset = "2", .min = 0, .max = 100,
     .help = "And it travels so many times that width meanwhile."},
    {AT("figures.png", png, ULM_FLAG), .preset = "true",
     .help = "Writes each figure as PNG, beside its SVG."},
    {AT("parallel.memory_gb", memory_bytes, ULM_NUMBERS), .preset = "auto", .min = 0.01, .max = 1e5,
     .to_si = 1e9,
     .help = "The limit per rank, as for `run`. The tracks are read more often to stay within it."},
};

const ulm_param_table ulm_analysis_table = {params, G_N_ELEMENTS(params),
                                            sizeof(ulm_analysis_options)};
