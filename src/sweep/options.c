#include "sweep/options.h"

#define AT(name, field, kind)                                                                      \
    .key = (name), .offset = offsetof(ulm_sweep_options, field), .type = (kind)
#define FILE_AT(name, field) AT(name, field, ULM_PATHS), .preset = "auto", .one_file = true
#define MM_AT(name, field) AT(name, field, ULM_NUMBERS), .to_si = 1e-3

static const char *const scales[] = {"auto", "linear", "log", NULL};
static const char *const methods[] = {"decorrelation", "network", NULL};

static const ulm_param params[] = {
    {FILE_AT("input.calibration_matrix", matrix_path),
     .help = "The TUS-REC challenge's `calib_matrix.csv`: the pixel's size, and where the tracked "
             "tool is."},
    {AT("input.scale", scale, ULM_CHOICE), .preset = "auto", .choices = scales,
     .help = "Whether real pixels are envelopes or log-compressed; by default, told from their "
             "statistics."},
    {AT("calibration.files", calibration_files, ULM_PATHS), .preset = "auto",
     .help = "A sweep with known poses, made with the same probe and settings and stored in the "
             "same way."},
    {FILE_AT("calibration.poses", calibration_poses.path),
     .help = "Its poses, as for `poses.file`; by default its own `tforms`."},
    {MM_AT("calibration.step_mm", calibration_poses.step_m), .preset = "auto", .min = -10,
     .max = 10, .help = "Or its motor's step along y."},
    {AT("calibration.widths_mm", widths_m, ULM_ROWS), .preset = "auto", .count = 2, .min = 0,
     .max = 1000, .to_si = 1e-3,
     .help = "In place of a sweep: pairs of a depth and the distance along y at which speckle's "
             "correlation falls to 1/e there."},
    {AT("path.method", method, ULM_CHOICE), .preset = "network", .choices = methods,
     .help = "What turns a patch's correlations into its distance from another frame."},
    {FILE_AT("path.weights", weights_path),
     .help = "The network's, from `train`; by default the built-in ones."},
    {AT("path.backwards", backwards, ULM_FLAG), .preset = "false",
     .help = "Whether the probe's farthest point lies towards -y. An IMU that can tell overrides "
             "it."},
    {FILE_AT("imu.file", imu_path), .help = "A table of time, orientation and acceleration."},
    {AT("imu.start_s", imu.start_s, ULM_NUMBERS), .preset = "auto", .min = -1e10, .max = 1e10,
     .help = "The first frame's time on the log's clock; by default, they start and end together."},
    {AT("imu.rotation_deg", imu.rotation_rad, ULM_NUMBERS), .preset = "[0, 0, 0]", .count = 3,
     .min = -360, .max = 360, .to_si = M_PI / 180,
     .help = "rx, ry and rz of the turn from the sensor's axes to the image's."},
    {MM_AT("imu.position_mm", imu.position_m), .preset = "[0, 0, 0]", .count = 3, .min = -999,
     .max = 999, .help = "Of the sensor, in the image's coordinates."},
    {AT("imu.error_deg", imu.error_rad, ULM_NUMBERS), .preset = "0.2", .min = 0.001, .max = 30,
     .to_si = M_PI / 180, .help = "Of its orientation. The more, the more the images count."},
    {FILE_AT("poses.file", poses.path),
     .help = "Known poses, in place of estimated ones: a table like `poses.csv`, or an HDF5 file "
             "with `tforms`."},
    {MM_AT("poses.step_mm", poses.step_m), .preset = "auto", .min = -100, .max = 100,
     .help = "Or a motor's step along y."},
    {MM_AT("volume.step_mm", volume.step_m), .preset = "auto", .min = 0.001, .max = 100,
     .help = "The voxel's size; by default twice the pixel's longer side."},
    {MM_AT("volume.max_gap_mm", volume.max_gap_m), .preset = "auto", .min = 0, .max = 1000,
     .help = "The widest hole that is filled; by default, one voxel more than twice the longest "
             "step between frames."},
};

const ulm_param_table ulm_sweep_options_table = {params, G_N_ELEMENTS(params),
                                                 sizeof(ulm_sweep_options)};
