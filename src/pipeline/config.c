#include "pipeline/config.h"

#define AT(name, field, kind) .key = (name), .offset = offsetof(ulm_config, field), .type = (kind)
#define GRID_SPAN(name, axis)                                                                      \
    AT(name, grid.span_m[axis], ULM_NUMBERS), .preset = "auto", .count = 2, .spans = true,         \
                                              .min = -1000, .max = 1000, .to_si = 1e-3

#define STATED(name, field, kind) AT(name, input.field, kind), .preset = "auto"

static const char *const probe_kinds[] = {"auto", "matrix", "row-column", "linear", NULL};
static const char *const time_zeros[] = {"auto", "origin", "first-firing", NULL};

static const char *const devices[] = {"auto", "cpu", "cuda", NULL};

static const ulm_param params[] = {
    {AT("input.files", files, ULM_PATHS),
     .help = "A path, a pattern or a list, relative to the configuration. Taken in natural order: "
             "IQ2 before IQ10."},
    {AT("input.frame_rate_hz", input.frame_rate_hz, ULM_NUMBERS), .preset = "auto", .min = 1,
     .max = 1e5,
     .help = "Compounded volumes a second. Needed where the files do not say, as in UFF."},
    {AT("input.wavelength_mm", input.wavelength_m, ULM_NUMBERS), .preset = "auto", .min = 0.01,
     .max = 10, .to_si = 1e-3,
     .help = "At the centre frequency. Needed where the files do not say."},
    {AT("input.firing_rate_hz", input.firing_rate_hz, ULM_NUMBERS), .preset = "auto", .min = 1,
     .max = 1e6,
     .help = "Transmits a second within a frame. If neither this nor the file says, a frame's "
             "firings count as simultaneous."},
    {AT("input.continuous", continuous, ULM_FLAG), .preset = "false",
     .help = "Whether each file follows the last without a pause, so that tracks may cross over."},

    {STATED("input.center_frequency_mhz", center_frequency_hz, ULM_NUMBERS), .min = 0.1, .max = 200,
     .to_si = 1e6, .help = "Of the echoes: another way to give the wavelength."},
    {STATED("input.sound_speed_m_s", sound_speed_m_s, ULM_NUMBERS), .min = 100, .max = 1e4,
     .help = "The file's, or else 1540."},
    {AT("input.conjugate", input.conjugate, ULM_FLAG), .preset = "false",
     .help = "Negates Q, for IQ stored with the other sign."},
    {STATED("input.variable", variables, ULM_WORDS),
     .help = "The array or UFF object that holds the samples: an HDF5 path, or a MATLAB name such "
             "as `data.IQ` or `RF{2}`. A list gives one array for each wave."},
    {STATED("input.axes", axes, ULM_WORDS),
     .help = "A bare array's axes, in the order that MATLAB, NumPy or h5py shows them: `x`, `y`, "
             "`z`, `frame`, `wave`, `channel`, `sample`, `iq`, or several joined by `*`."},
    {STATED("input.type", type, ULM_CHOICE), .choices = ulm_raw_types,
     .help = "Of a raw file's little-endian values."},
    {STATED("input.shape", shape, ULM_ROWS), .count = 1, .min = 0, .max = 1e10,
     .help = "Of a raw file, slowest axis first; one 0 stands for whatever fills the file."},
    {AT("input.header_bytes", input.header_bytes, ULM_INTEGER), .preset = "0", .min = 0, .max = 1e9,
     .help = "Skipped at the start of a raw file."},
    {STATED("input.setup", setup, ULM_PATHS),
     .help =
         "The Verasonics workspace that describes data files; by default, the one beside them."},
    {STATED("input.buffer", buffer, ULM_INTEGER), .min = 1, .max = 256,
     .help = "The Verasonics receive buffer; by default all, if they hold one sequence."},
    {STATED("input.firings_per_frame", firings_per_frame, ULM_INTEGER), .min = 1, .max = 4096,
     .help = "Verasonics acquisitions in one volume; by default, the period of the sequence."},
    {STATED("input.voxel_mm", voxel_m, ULM_NUMBERS), .count = 3, .one_for_all = true, .min = -10,
     .max = 10, .to_si = 1e-3,
     .help = "Of volumes, along x, y and z; negative where positions fall as the index rises."},
    {STATED("input.origin_mm", origin_m, ULM_NUMBERS), .count = 3, .min = -999, .max = 999,
     .to_si = 1e-3, .help = "The centre of their first stored voxel; 0 if nothing says."},
    {STATED("input.sampling_frequency_mhz", sampling_frequency_hz, ULM_NUMBERS), .min = 0.01,
     .max = 1e4, .to_si = 1e6,
     .help = "Of RF samples, or of IQ pairs. Band-pass sampling is allowed."},
    {STATED("input.demodulation_frequency_mhz", demodulation_frequency_hz, ULM_NUMBERS), .min = 0,
     .max = 1000, .to_si = 1e6, .help = "Of IQ."},
    {STATED("input.bandwidth", bandwidth, ULM_NUMBERS), .min = 0.1, .max = 1.2,
     .help = "Of the echoes at -6 dB, over the centre frequency; 0.7 if nothing says."},
    {STATED("input.angles_deg", angles_rad, ULM_ROWS), .count = 2, .min = -90, .max = 90,
     .to_si = M_PI / 180, .help = "Azimuth (in x) and elevation (in y) of each wave."},
    {AT("input.focus_mm", input.focus_m, ULM_NUMBERS), .preset = "0", .min = -1000, .max = 1000,
     .to_si = 1e-3, .help = "Of those waves: 0 for plane ones, negative for diverging ones."},
    {STATED("input.time_zero", time_zero, ULM_CHOICE), .choices = time_zeros,
     .help = "Whether time is 0 when a wave crosses the origin, or when its first element fires."},
    {STATED("input.first_sample_us", first_sample_s, ULM_NUMBERS), .min = -1e4, .max = 1e4,
     .to_si = 1e-6, .help = "The time of the first sample."},
    {AT("input.time_offset_us", input.time_offset_s, ULM_NUMBERS), .preset = "0", .min = -1000,
     .max = 1000, .to_si = 1e-6,
     .help = "How much later the echoes peak than the file implies, as from a lens. More moves the "
             "image up."},

    {STATED("probe.kind", probe.kind, ULM_CHOICE), .choices = probe_kinds,
     .help = "A matrix counts along x first. A row-column probe's lines along y come first."},
    {STATED("probe.elements", probe.elements, ULM_NUMBERS), .count = 2, .one_for_all = true,
     .min = 1, .max = 4096, .help = "Elements, or lines, across x and across y."},
    {STATED("probe.pitch_mm", probe.pitch_m, ULM_NUMBERS), .count = 2, .one_for_all = true,
     .min = 0.005, .max = 10, .to_si = 1e-3, .help = "Between their centres."},
    {AT("probe.dead_rows", input.probe.dead_rows, ULM_FLAG), .preset = "false",
     .help = "A row is empty after every eight, as on the Vermon matrix."},
    {AT("probe.y_falls", input.probe.y_falls, ULM_FLAG), .preset = "false",
     .help = "The first row is at +y."},
    {STATED("probe.positions_mm", probe.positions_m, ULM_ROWS), .count = 3, .min = -400, .max = 400,
     .to_si = 1e-3, .help = "Each channel's x, y and z, for any other layout."},
    {STATED("probe.element_width_mm", probe.element_width_m, ULM_NUMBERS), .min = 0.001, .max = 10,
     .to_si = 1e-3, .help = "Sets the automatic F-number; 90% of the pitch if nothing says."},

    {GRID_SPAN("grid.x_mm", ULM_X),
     .help = "First and last voxel centre; by default, the probe's."},
    {GRID_SPAN("grid.y_mm", ULM_Y), .help = "The same along y. Equal ends make a 2D image."},
    {GRID_SPAN("grid.z_mm", ULM_Z), .help = "The same in depth; by default, what was recorded."},
    {AT("grid.step_mm", grid.step_m, ULM_NUMBERS), .preset = "auto", .count = 3,
     .one_for_all = true, .min = 1e-4, .max = 10, .to_si = 1e-3,
     .help = "Voxel size; by default half a wavelength."},

    {AT("beamform.method", beamform.method, ULM_CHOICE), .preset = "auto",
     .choices = ulm_beamform_choices, .help = "`auto` is the fastest that suits the recording."},
    {AT("beamform.f_number", beamform.f_number, ULM_NUMBERS), .preset = "auto", .min = 0, .max = 10,
     .help = "Depth over the full width of the receive aperture; 0 uses every element. By default, "
             "from the elements' directivity."},
    {AT("beamform.window", beamform.window, ULM_CHOICE), .preset = "boxcar",
     .choices = ulm_window_choices, .help = "Weights across the receive aperture."},
    {AT("beamform.matched_filter", beamform.matched_filter, ULM_FLAG), .preset = "true",
     .help = "Filters each channel by the pulse's spectrum, which lowers the noise."},

    {AT("beamform.compounding", beamform.compounding.kind, ULM_CHOICE), .preset = "coherent",
     .choices = ulm_compounding_choices,
     .help =
         "How a row-column probe's two halves combine. Products come after the clutter filter."},
    {AT("beamform.firing_weights", beamform.compounding.firing_weights, ULM_ROWS), .preset = "[1]",
     .count = 1, .min = -100, .max = 100,
     .help = "Of the consecutive firings that make one wave: [1, 1] for pulse inversion, [-1, 1, "
             "-1] for amplitude modulation."},
    {AT("beamform.max_axial_speed_mm_s", beamform.compounding.axial_speed_m_s, ULM_NUMBERS),
     .preset = "auto", .min = 0, .max = 5000, .to_si = 1e-3,
     .help = "Motion between a frame's firings is undone up to this speed; 0 turns that off. By "
             "default half a wavelength a frame, if the firing rate is known."},

    {AT("aberration.method", aberration, ULM_CHOICE), .preset = "auto",
     .choices = ulm_aberration_choices,
     .help = "`bubbles` mutes bad channels, and measures a delay and a weight for each element on "
             "the bubbles' echoes. `auto` keeps those delays only if they gain 0.4 dB, and also "
             "tries delays by region, which take the slower `das`. For channel data."},

    {AT("motion.method", motion.method, ULM_CHOICE), .preset = "auto",
     .choices = ulm_motion_choices,
     .help = "`auto` is as rigid as the tissue allows, and leaves motion under 0.1 wavelengths "
             "alone. `vessels` finds drift from the bubbles, where no tissue is seen."},
    {AT("motion.max_wavelengths", motion.max_wavelengths, ULM_NUMBERS), .preset = "3", .min = 0.01,
     .max = 1000,
     .help = "Frames are left out whose tissue is further than this from its usual place in their "
             "ensemble."},

    {AT("clutter.method", clutter.method, ULM_CHOICE), .preset = "svd",
     .choices = ulm_clutter_choices, .help = "How the tissue's patterns in time are found."},
    {AT("clutter.cutoff_hz", clutter.cutoff_hz, ULM_NUMBERS), .preset = "auto", .min = 0.01,
     .max = 1e5,
     .help =
         "Of `highpass`; by default, the lowest that removes the tissue about as well as `svd`."},
    {AT("clutter.ensemble_frames", ensemble_frames, ULM_INTEGER), .preset = "400", .min = 8,
     .max = 5000, .help = "The most frames filtered together; a longer recording is split evenly."},
    {AT("clutter.rank", clutter.rank, ULM_INTEGER), .preset = "auto", .min = 0, .max = 5000,
     .help = "Singular vectors removed as tissue; by default, from each ensemble's spectrum."},
    {AT("clutter.keep_up_to", clutter.keep_up_to, ULM_INTEGER), .preset = "0", .min = 0,
     .max = 5000,
     .help = "Also removes, as noise, the singular vectors after this many; 0 removes none."},
    {AT("clutter.spare_bubbles", clutter.spare_bubbles, ULM_FLAG), .preset = "true",
     .help = "Fits the tissue to the frames in which no bubble passes, so that slow bubbles keep "
             "their strength and leave no ghost. `false` is the plain projection."},

    {AT("localize.method", localize.method, ULM_CHOICE), .preset = "auto",
     .choices = ulm_localize_choices,
     .help = "`auto` is the most accurate: `fit`; `network` if it is given weights; or `radial` "
             "where echoes do not add linearly."},
    {AT("localize.weights", localize.weights_path, ULM_PATHS), .preset = "auto", .one_file = true,
     .help = "The network's, from `train`; by default the built-in ones."},
    {AT("localize.refit", localize.refit, ULM_FLAG), .preset = "true",
     .help = "After `fit` or `network`, fits whole paths to the echoes, which finds weak and "
             "merged bubbles."},
    {AT("localize.false_alarms", localize.false_alarms, ULM_NUMBERS), .preset = "0.5", .min = 1e-9,
     .max = 1e4,
     .help = "Peaks of noise that may pass for bubbles, in a million PSF volumes of one frame."},
    {AT("localize.min_snr_db", localize.min_snr_db, ULM_NUMBERS), .preset = "auto", .min = 9,
     .max = 80,
     .help = "The least peak power of a bubble, over the local noise; by default, from those false "
             "alarms."},
    {AT("localize.follow_density", localize.follow_density, ULM_FLAG), .preset = "false",
     .help = "Lowers that threshold where bubbles are few, and raises it where they are many. This "
             "shrinks differences in density."},
    {AT("localize.doppler_bands", localize.doppler_bands, ULM_INTEGER), .preset = "1", .min = 1,
     .max = 8, .help = "Searches so many bands of axial velocity apart."},
    {AT("localize.denoise", localize.denoise, ULM_FLAG), .preset = "false",
     .help = "Applies non-local means to each frame before the search."},

    {AT("track.max_speed_mm_s", track.max_speed_m_s, ULM_NUMBERS), .preset = "120", .min = 0.01,
     .max = 5000, .to_si = 1e-3, .help = "The fastest bubble that is followed."},
    {AT("track.max_gap", track.max_gap, ULM_INTEGER), .preset = "6", .min = 0, .max = 100,
     .help = "Frames in a row in which a bubble may go unseen; never more than it was seen in."},
    {AT("track.min_points", track.min_points, ULM_INTEGER), .preset = "10", .min = 2, .max = 1e5,
     .help = "Detections in the shortest track kept."},
    {AT("track.smoothing_wavelengths", track.smoothing_wavelengths, ULM_NUMBERS), .preset = "auto",
     .min = 0, .max = 4,
     .help = "The length of path over which positions are smoothed; by default, the likeliest for "
             "each track."},

    {AT("map.step_um", map_step_m, ULM_NUMBERS), .preset = "auto", .min = 1, .max = 1e4,
     .to_si = 1e-6, .help = "Voxel size of the maps; by default a tenth of the wavelength."},

    ULM_RESTORE_PARAMS(offsetof(ulm_config, restore)),

    {AT("select.ensembles", select.span, ULM_NUMBERS), .preset = "auto", .count = 2, .spans = true,
     .min = 0, .max = 1e9,
     .help = "The first and the last ensemble that `run` takes, counted from 0; by default all."},
    {AT("select.every", select.every, ULM_INTEGER), .preset = "1", .min = 1, .max = 1e9,
     .help = "Takes one in so many of those."},

    {AT("parallel.team_size", team_size, ULM_INTEGER), .preset = "auto", .min = 1, .max = 1e6,
     .help = "Ranks that share an ensemble; by default, the fastest size that fits in memory."},
    {AT("parallel.memory_gb", memory_bytes, ULM_NUMBERS), .preset = "auto", .min = 0.01, .max = 1e5,
     .to_si = 1e9,
     .help = "The limit per rank; by default, an equal share of 90% of what the node, the control "
             "group and Slurm allow."},
    {AT("parallel.scratch", scratch, ULM_PATHS), .preset = "auto", .one_file = true,
     .help = "A folder for what does not fit in memory, best on each node's own disk; by default "
             "`work` in the output folder."},
    {AT("parallel.task", task, ULM_NUMBERS), .preset = "auto", .count = 2, .min = 0, .max = 1e6,
     .help = "For a job array: this task's index from 0, and the number of tasks. It saves its "
             "share of the points, and writes no result."},

    {AT("device", device, ULM_CHOICE), .preset = "cpu", .choices = devices,
     .help =
         "`auto` uses GPUs if the build has CUDA and every rank's passes its check, else the CPU."},
};

const ulm_param_table ulm_config_table = {params, G_N_ELEMENTS(params), sizeof(ulm_config)};

ulm_status ulm_expect_whole_study(const ulm_config *config, ulm_error *err) {
    if (isnan(config->select.span[0]) && config->select.every == 1 && !ulm_is_array_task(config))
        return ULM_OK;
    return ulm_refuse(err, "select.ensembles, select.every and parallel.task are for 'run' only");
}
