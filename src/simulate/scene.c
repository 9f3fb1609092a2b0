#include "simulate/scene.h"

#define AT(name, field, kind) .key = (name), .offset = offsetof(ulm_scene, field), .type = (kind)

static const char *const probes[] = {"matrix", "row-column", "linear", NULL};

static const ulm_param params[] = {
    {AT("probe", probe, ULM_CHOICE), .preset = "matrix", .choices = probes,
     .help = "A row-column probe fires the first half of the angles from its lines along y."},
    {AT("elements", elements, ULM_INTEGER), .preset = "16", .min = 1, .max = 256,
     .help = "Elements, or lines, along each side."},
    {AT("dead_rows", dead_rows, ULM_FLAG), .preset = "false",
     .help = "Leaves a row empty after every eight, as on the Vermon matrix."},
    {AT("pitch", pitch_m, ULM_NUMBERS), .preset = "0.0003", .min = 1e-5, .max = 3e-3,
     .help = "Between element centres; an element is 92% as wide."},
    {AT("center_frequency", center_frequency_hz, ULM_NUMBERS), .preset = "7812500", .min = 1e5,
     .max = 1e8, .help = "Of the pulse."},
    {AT("sampling_frequency", sampling_frequency_hz, ULM_NUMBERS), .preset = "auto", .min = 1e5,
     .max = 5e8, .help = "By default the centre frequency, or four times that for RF."},
    {AT("bandwidth", bandwidth, ULM_NUMBERS), .preset = "0.5", .min = 0.1, .max = 1,
     .help = "Of the echo, at -6 dB, over the centre frequency."},
    {AT("rf", rf, ULM_FLAG), .preset = "false", .help = "Writes real RF samples in place of IQ."},
    {AT("sound_speed", sound_speed_m_s, ULM_NUMBERS), .preset = "1540", .min = 300, .max = 5000,
     .help = "Of the medium."},
    {AT("angles_deg", angles_rad, ULM_ROWS), .preset = "[[0, 0], [-3, 0], [3, 0], [0, -3], [0, 3]]",
     .count = 2, .min = -60, .max = 60, .to_si = M_PI / 180,
     .help = "Azimuth and elevation of each wave."},
    {AT("focus", focus_m, ULM_NUMBERS), .preset = "0", .min = -1, .max = 1,
     .help = "Distance to each wave's focus; negative for diverging waves, 0 for plane ones."},
    {AT("firings_per_angle", firings_per_angle, ULM_INTEGER), .preset = "1", .min = 1, .max = 16,
     .help = "For a matrix multiplexed in four panels: 4 (each hears itself), 10 (and its "
             "neighbours) or 16 (all pairs)."},
    {AT("frame_rate", frame_rate_hz, ULM_NUMBERS), .preset = "500", .min = 1, .max = 1e5,
     .help = "Volumes a second."},
    {AT("firing_rate", firing_rate_hz, ULM_NUMBERS), .preset = "0", .min = 0, .max = 1e6,
     .help = "Bubbles move between a frame's firings, around the frame's time; 0 freezes them."},
    {AT("frames", frames, ULM_INTEGER), .preset = "200", .min = 1, .max = 1e6,
     .help = "Length of the recording."},
    {AT("region", region_m, ULM_NUMBERS),
     .preset = "[[-0.002, 0.002], [-0.002, 0.002], [0.004, 0.008]]", .count = 6, .spans = true,
     .min = -0.3, .max = 0.3, .help = "The spans of x, y and z that hold vessels and tissue."},
    {AT("step", step_m, ULM_NUMBERS), .preset = "auto", .min = 1e-6, .max = 0.01,
     .help = "Voxel size for config.yaml; by default half a wavelength."},
    {AT("vessels", vessels, ULM_INTEGER), .preset = "9", .min = 0, .max = 1e5,
     .help = "Curved vessels that cross the region, 20 to 120 micrometres wide."},
    {AT("bubbles", bubbles, ULM_NUMBERS), .preset = "10", .min = 0, .max = 1e5,
     .help = "In the region at one time, on average."},
    {AT("peak_speed", peak_speed_m_s, ULM_NUMBERS), .preset = "[0.008, 0.04]", .count = 2,
     .spans = true, .min = 0, .max = 2,
     .help = "On the axis of the thinnest and the widest vessel; the profile is Poiseuille's."},
    {AT("strength_sigma", strength_sigma, ULM_NUMBERS), .preset = "0.3", .min = 0, .max = 3,
     .help = "Spread of the logarithm of the bubbles' amplitudes."},
    {AT("strength_range_db", strength_range_db, ULM_NUMBERS), .preset = "0", .min = 0, .max = 80,
     .help = "A further spread of the bubbles, even in decibels, about a unit one."},
    {AT("flicker", flicker, ULM_NUMBERS), .preset = "0", .min = 0, .max = 1,
     .help = "Spread of the logarithm of one bubble's amplitude from frame to frame."},
    {AT("mean_life", mean_life, ULM_NUMBERS), .preset = "0", .min = 0, .max = 1e4,
     .help = "Frames for which a bubble sounds, on average; 0 is for ever."},
    {AT("log_speeds", log_speeds, ULM_FLAG), .preset = "false",
     .help =
         "Spreads the vessels evenly over the logarithm of `peak_speed`, so that many are slow."},
    {AT("pulsatility", pulsatility, ULM_NUMBERS), .preset = "0", .min = 0, .max = 1,
     .help = "The share by which speeds rise and fall with the heartbeat."},
    {AT("opposed_gap", opposed_gap_m, ULM_NUMBERS), .preset = "0", .min = 0, .max = 1e-3,
     .help = "Lays every second vessel this far beside the one before, flowing the other way."},
    {AT("tissue_scatterers", tissue_scatterers, ULM_INTEGER), .preset = "600", .min = 0, .max = 1e7,
     .help = "Points that make the tissue's speckle."},
    {AT("tissue_motion", tissue_motion_m, ULM_NUMBERS), .preset = "0.00001", .min = 0, .max = 1e-4,
     .help = "How far the deepest tissue moves with a 6 Hz heartbeat."},
    {AT("tissue_churn", tissue_churn_m, ULM_NUMBERS), .preset = "0", .min = 0, .max = 1e-4,
     .help = "How far each scatterer swings alone, at 8 Hz on average. This leaves no gap in the "
             "singular values."},
    {AT("skull_db", skull_db, ULM_NUMBERS), .preset = "0", .min = 0, .max = 60,
     .help = "A layer 0.4 mm thick at the top of the region, so much over the tissue; 0 for none."},
    {AT("wires", wires_m, ULM_ROWS), .preset = "auto", .count = 3, .min = -0.3, .max = 0.3,
     .help = "Bright points in the tissue, for measuring resolution; by default none."},
    {AT("wire_db", wire_db, ULM_NUMBERS), .preset = "35", .min = -20, .max = 100,
     .help = "Their strength over that of one of the tissue's scatterers."},
    {AT("cysts", cysts_m, ULM_ROWS), .preset = "auto", .count = 4, .min = -0.3, .max = 0.3,
     .help = "Spheres without echoes, each x, y, z and radius, for measuring contrast; by default "
             "none."},
    {AT("tissue_db", tissue_db, ULM_NUMBERS), .preset = "45", .min = -300, .max = 100,
     .help = "Tissue's RMS per channel, over the peak echo of a unit bubble at the centre."},
    {AT("noise_db", noise_db, ULM_NUMBERS), .preset = "5", .min = -300, .max = 100,
     .help = "Noise's RMS per channel, over the same."},
    {AT("shift", shift_m, ULM_NUMBERS), .preset = "[0, 0, 0]", .count = 3, .min = -0.01,
     .max = 0.01, .help = "Moves tissue and bubbles alike, but not the truth."},
    {AT("drift", drift_m_s, ULM_NUMBERS), .preset = "[0, 0, 0]", .count = 3, .min = -0.01,
     .max = 0.01, .help = "The same, at this velocity from the first frame on."},
    {AT("breathing", breathing_m, ULM_NUMBERS), .preset = "[0, 0, 0]", .count = 3, .min = -0.01,
     .max = 0.01, .help = "The same, times sin(pi `breathing_rate` t) to the fourth power."},
    {AT("breathing_rate", breathing_rate_hz, ULM_NUMBERS), .preset = "1.5", .min = 0.01, .max = 50,
     .help = "Breaths a second."},
    {AT("breathing_turn_deg", breathing_turn_rad, ULM_NUMBERS), .preset = "[0, 0, 0]", .count = 3,
     .min = -5, .max = 5, .to_si = M_PI / 180,
     .help = "A breath's rotation about x, y and z through the region's centre."},
    {AT("breathing_bend", breathing_bend, ULM_NUMBERS), .preset = "0", .min = -1, .max = 1,
     .help = "The share by which a breath is weaker in the region's corners than at its centre."},
    {AT("aberration", aberration_s, ULM_NUMBERS), .preset = "0", .min = 0, .max = 1e-6,
     .help = "RMS one-way delay of a smooth screen."},
    {AT("screen_depth", screen_depth_m, ULM_NUMBERS), .preset = "0", .min = 0, .max = 0.1,
     .help =
         "Of that screen, below the probe. Away from the probe, it differs from region to region."},
    {AT("amplitude_screen_db", amplitude_screen_db, ULM_NUMBERS), .preset = "0", .min = 0,
     .max = 12, .help = "RMS one-way gain of that screen, which is dimmest where it is earliest."},
    {AT("stated_sound_speed", stated_sound_speed_m_s, ULM_NUMBERS), .preset = "auto", .min = 300,
     .max = 5000, .help = "What the file says; by default the medium's."},
    {AT("attenuation_db_cm_mhz", attenuation_db_m_hz, ULM_NUMBERS), .preset = "0", .min = 0,
     .max = 10, .to_si = 1e-4, .help = "One way, at the centre frequency."},
    {AT("dead_channels", dead_channels, ULM_NUMBERS), .preset = "0", .min = 0, .max = 0.3,
     .help = "The share of the channels that hear only noise."},
    {AT("noisy_channels", noisy_channels, ULM_NUMBERS), .preset = "0", .min = 0, .max = 0.3,
     .help = "The share with 30 dB more noise."},
    {AT("clipped_channels", clipped_channels, ULM_NUMBERS), .preset = "0", .min = 0, .max = 0.3,
     .help = "The share that clip at the tissue's RMS."},
    {AT("outside_bubbles", outside_bubbles, ULM_NUMBERS), .preset = "0", .min = 0, .max = 1e5,
     .help = "In as many vessels again, beside the region towards +x. They are not in the truth."},
    {AT("outside_db", outside_db, ULM_NUMBERS), .preset = "10", .min = -100, .max = 100,
     .help = "How much brighter those are."},
    {AT("pulses", pulses, ULM_ROWS), .preset = "[1]", .count = 1, .min = -1, .max = 1,
     .help = "Each firing is repeated with these amplitudes: [1, -1] inverts, [0.5, 1, 0.5] "
             "modulates."},
    {AT("pressure", pressure_pa, ULM_NUMBERS), .preset = "0", .min = 0, .max = 5e5,
     .help = "Of a unit pulse. Bubbles of 2 to 6 micrometres answer with the strength and phase of "
             "Marmottant's shell; 0 keeps them linear."},
    {AT("tree", tree_path, ULM_PATHS), .preset = "auto", .one_file = true,
     .help = "An SWC file, in place of the curved vessels. It is stretched to fill the region. Its "
             "radii, in micrometres, grow only to keep speeds under the upper `peak_speed`."},
    {AT("seed", seed, ULM_INTEGER), .preset = "1", .min = 0, .max = INT_MAX,
     .help = "The same seed gives the same files, on any number of ranks."},
    ULM_SWEEP_SCENE_PARAMS(offsetof(ulm_scene, sweep)),
};

const ulm_param_table ulm_scene_table = {params, G_N_ELEMENTS(params), sizeof(ulm_scene)};

ulm_status ulm_scene_check(const ulm_scene *scene, ulm_error *err) {
    const int firings = scene->firings_per_angle;
    const double all_firings =
        (double)scene->angles_rad.count * firings * (double)scene->pulses.count;
    if (scene->region_m[ULM_Z][0] <= 0 || scene->region_m[ULM_Z][0] == scene->region_m[ULM_Z][1])
        return ulm_refuse(err, "region must have some depth, and lie below the probe (z over 0)");
    if ((scene->log_speeds || scene->tree_path) && scene->peak_speed_m_s[0] <= 0)
        return ulm_refuse(err, "%s needs a peak_speed over 0",
                          scene->tree_path ? "tree" : "log_speeds");
    if (scene->screen_depth_m > scene->region_m[ULM_Z][0])
        return ulm_refuse(err,
                          "screen_depth is %g: the screen must lie above the region, at %g or less",
                          scene->screen_depth_m, scene->region_m[ULM_Z][0]);
    if (scene->mean_life > 0 && scene->mean_life < 1)
        return ulm_refuse(err, "mean_life must be a frame or more, or 0");
    if (scene->tree_path && (scene->mean_life > 0 || scene->opposed_gap_m > 0 || scene->log_speeds))
        return ulm_refuse(err, "mean_life, opposed_gap and log_speeds do not go with a tree");
    if (scene->pulses.count > ULM_MOST_PULSES)
        return ulm_refuse(err, "pulses may list at most %d", ULM_MOST_PULSES);
    if (firings != 1 && firings != 4 && firings != 10 && firings != 16)
        return ulm_refuse(err, "firings_per_angle is %d: choose 1, 4, 10 or 16", firings);
    if (firings > 1 && (scene->probe != ULM_MATRIX_PROBE || scene->elements % 4))
        return ulm_refuse(err, "firings_per_angle needs a matrix whose elements divide by 4");
    if (scene->probe == ULM_ROW_COLUMN_PROBE && scene->elements < 4)
        return ulm_refuse(err, "elements must be 4 or more for a row-column probe");
    if (scene->firing_rate_hz > 0 &&
        scene->firing_rate_hz < 0.999 * all_firings * scene->frame_rate_hz)
        return ulm_refuse(err, "firing_rate must be at least %g, to fit %g firings in a frame",
                          all_firings * scene->frame_rate_hz, all_firings);
    return ULM_OK;
}
