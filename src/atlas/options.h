/* What the user says about a label image, and where the result lies in it. */
#pragma once
#include "settings/table.h"

/** Each `char **` is NULL-ended, or NULL if it is not given. */
typedef struct {
    char **labels_path, **names_path;
    char **orientation;
    double probe_mm[3]; /* NaN if not given */
    char **affine_path, **landmarks_path;
} ulm_atlas_options;

#define ULM_ATLAS_PARAM(start, name, field, kind)                                                  \
    .key = (name), .offset = (start) + offsetof(ulm_atlas_options, field), .type = (kind),         \
    .preset = "auto"

/** The rows of a table in whose struct these options begin at the offset `start`. */
// clang-format off
#define ULM_ATLAS_PARAMS(start)                                                                    \
    {ULM_ATLAS_PARAM(start, "regions.labels", labels_path, ULM_PATHS), .one_file = true,           \
     .help = "A NIfTI label image or mask, in which 0 is no region. Unless it is placed by one "   \
             "of the keys below, its coordinates are the result's."},                              \
    {ULM_ATLAS_PARAM(start, "regions.names", names_path, ULM_PATHS), .one_file = true,             \
     .help = "The labels' names: an ITK-SNAP or FreeSurfer label file, or a table with the "       \
             "columns `label` and `name`."},                                                       \
    {ULM_ATLAS_PARAM(start, "regions.orientation", orientation, ULM_WORDS),                        \
     .help = "Where the probe's x, y and z point in the image: three of the letters R, L, A, P, "  \
             "S and I, such as `RPI`."},                                                           \
    {ULM_ATLAS_PARAM(start, "regions.probe_mm", probe_mm, ULM_NUMBERS), .count = 3, .min = -1e4,   \
     .max = 1e4,                                                                                   \
     .help = "With that orientation, the centre of the probe's face in the image's coordinates."}, \
    {ULM_ATLAS_PARAM(start, "regions.affine", affine_path, ULM_PATHS), .one_file = true,           \
     .help = "A text file with a 4 x 4 or 3 x 4 matrix, from the result's millimetres to the "     \
             "image's."},                                                                          \
    {ULM_ATLAS_PARAM(start, "regions.landmarks", landmarks_path, ULM_PATHS), .one_file = true,     \
     .help = "A table of three or more points, in millimetres: `x`, `y`, `z` in the result, and "  \
             "`atlas_x`, `atlas_y`, `atlas_z` in the image."}
// clang-format on
