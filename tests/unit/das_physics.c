/* Delay-and-sum of a point's echo, worked out here from the geometry alone. */
#include "support/channels.h"

enum {
    SIDE = 8,
    REACH = 4,
    EDGE = 2 * REACH + 1,
    VOXELS = EDGE * EDGE * EDGE,
    CENTRE = VOXELS / 2
};

typedef struct {
    const ulm_acquisition *acquisition;
    double point_m[3];
    double outward_m; /* the transmitted wave's path, from when it crosses the origin */
} echo;

static double complex echo_sample(const void *context, sample_index index) {
    const echo *e = context;
    const ulm_acquisition *a = e->acquisition;
    const double time_s = a->first_sample_s + (double)index.sample / a->sampling_frequency_hz;
    const double back_m = ulm_distance(e->point_m, a->elements[index.channel].position_m);
    const double late_s = time_s - (e->outward_m + back_m) / SOUND_SPEED;
    const double sigma_s = sqrt(2 * M_LN2) / (M_PI * 0.5 * FREQUENCY);
    return exp(-0.5 * ulm_square(late_s / sigma_s)) *
           ulm_turn(FREQUENCY * late_s - a->modulation_frequency_hz * time_s);
}

static ulm_beamform_job job_around(const echo *e) {
    ulm_grid grid;
    ULM_EACH_AXIS (k) {
        grid.step_m[k] = k == ULM_Z ? 0.04 * MM : 0.1 * MM;
        grid.origin_m[k] = e->point_m[k] - REACH * grid.step_m[k];
        grid.size[k] = EDGE;
    }
    return plain_job(e->acquisition, grid);
}

/* In focus, every element adds its whole peak with no phase. */
static void expect_focus(const echo *e) {
    g_autofree float complex *iq = beamform_formula(job_around(e), 1, echo_sample, e);
    size_t brightest = 0;
    for (size_t v = 0; v < VOXELS; v++)
        brightest = cabsf(iq[v]) > cabsf(iq[brightest]) ? v : brightest;
    cr_expect_eq(brightest, CENTRE);
    /* Interpolation loses a little; band-pass samples also lose the pulse's outer frequencies. */
    const bool band_pass =
        e->acquisition->is_rf && e->acquisition->sampling_frequency_hz < 2 * FREQUENCY;
    expect_near(cabsf(iq[CENTRE]) / (SIDE * SIDE), band_pass ? 0.8 : 0.9, 0.1);
    expect_near(cargf(iq[CENTRE]), 0, 0.03);
}

static echo straight_echo(const ulm_acquisition *a) {
    return (echo){a, {0.4 * MM, -0.3 * MM, 3 * MM}, 3 * MM};
}

static void expect_spherical_focus(ulm_wave_kind kind, double source_z_mm, double outward_mm) {
    g_auto(ulm_acquisition) a = square_probe(SIDE);
    a.waves[0].kind = kind;
    a.waves[0].distance_m = fabs(source_z_mm) * MM;
    a.waves[0].direction[ULM_Z] = copysign(1, source_z_mm);
    echo e = straight_echo(&a);
    e.outward_m = outward_mm * MM;
    expect_focus(&e);
}

static void expect_rf_focus(double rate_hz) {
    g_auto(ulm_acquisition) a = square_probe(SIDE);
    a.is_rf = true;
    a.modulation_frequency_hz = 0;
    a.sampling_frequency_hz = rate_hz;
    a.first_sample_s = 0.37e-6;
    const echo e = straight_echo(&a);
    expect_focus(&e);
}

Test(das_physics, focuses_a_plane_wave) {
    g_auto(ulm_acquisition) a = square_probe(SIDE);
    const echo e = straight_echo(&a);
    expect_focus(&e);
}

Test(das_physics, focuses_a_diverging_wave) {
    expect_spherical_focus(ULM_DIVERGING_WAVE, -2, hypot(0.5, 5) - 2);
}

Test(das_physics, focuses_before_and_after_a_transmit_focus) {
    expect_spherical_focus(ULM_FOCUSED_WAVE, 8, 8 - hypot(0.5, 5));
    expect_spherical_focus(ULM_FOCUSED_WAVE, 1, 1 + hypot(0.5, 2));
}

Test(das_physics, demodulates_rf) {
    expect_rf_focus(4 * FREQUENCY);
}

Test(das_physics, demodulates_band_pass_rf) {
    expect_rf_focus(4 * FREQUENCY / 3);
}

Test(das_physics, treats_elevation_like_azimuth) {
    const double angle = 5 * M_PI / 180, outward_m = (sin(angle) + 8 * cos(angle)) * MM;
    g_auto(ulm_acquisition) a = square_probe(SIDE);
    const echo first = {&a, {1 * MM, 2 * MM, 8 * MM}, outward_m},
               second = {&a, {2 * MM, 1 * MM, 8 * MM}, outward_m};
    ulm_direction(angle, 0, a.waves[0].direction);
    g_autofree float complex *by_azimuth =
        beamform_formula(job_around(&first), 1, echo_sample, &first);
    ulm_direction(0, angle, a.waves[0].direction);
    g_autofree float complex *by_elevation =
        beamform_formula(job_around(&second), 1, echo_sample, &second);
    const ulm_box box = {.size = {EDGE, EDGE, EDGE}};
    cr_expect_gt(cabsf(by_azimuth[CENTRE]), 0.8 * SIDE * SIDE);
    ULM_EACH_ROW (box, y, z)
        for (int x = 0; x < EDGE; x++)
            expect_near(cabsf(by_azimuth[ulm_box_index(box, x, y, z)] -
                              by_elevation[ulm_box_index(box, y, x, z)]),
                        0, 0.02);
}

/* The strongest voxel along x beyond the main lobe of any window, over the peak. */
static double side_lobe(ulm_window window) {
    g_auto(ulm_acquisition) a = square_probe(24);
    const echo e = {&a, {0, 0, 6 * MM}, 6 * MM};
    ulm_beamform_job job = plain_job(&a, voxel_at(0, 0, 6));
    job.grid.size[ULM_X] = 16;
    job.options.f_number = 1.5;
    job.options.window = window;
    g_autofree float complex *iq = beamform_formula(job, 1, echo_sample, &e);
    double strongest = 0;
    for (int x = 7; x < 16; x++)
        strongest = fmax(strongest, cabsf(iq[x] / iq[0]));
    return strongest;
}

Test(das_physics, a_window_lowers_the_side_lobes) {
    cr_expect_lt(side_lobe(ULM_HANN), 0.5 * side_lobe(ULM_BOXCAR));
}

static double complex noise_sample(const void *context, sample_index index) {
    (void)context;
    ulm_random random = ulm_random_stream(index.frame * 1000 + index.channel, index.sample);
    return random_complex(&random);
}

static double signal_to_noise(bool matched_filter) {
    enum { FRAMES = 8 };
    g_auto(ulm_acquisition) a = square_probe(SIDE);
    a.sampling_frequency_hz = 2 * FREQUENCY;
    const echo e = straight_echo(&a);
    ulm_beamform_job job = job_around(&e);
    job.options.matched_filter = matched_filter;
    g_autofree float complex *signal = beamform_formula(job, 1, echo_sample, &e);
    job.grid.step_m[ULM_X] = job.grid.step_m[ULM_Y] = job.grid.step_m[ULM_Z] = 0.2 * MM;
    g_autofree float complex *noise = beamform_formula(job, FRAMES, noise_sample, NULL);
    double power = 0;
    for (int v = 0; v < FRAMES * VOXELS; v++)
        power += ulm_power(noise[v]) / (FRAMES * VOXELS);
    return ulm_power(signal[CENTRE]) / power;
}

Test(das_physics, the_matched_filter_nears_the_best_possible_snr) {
    /* That is the echo's energy over the noise's power: sqrt(pi) sigma, in samples, per element. */
    const double best = SIDE * SIDE * sqrt(M_PI) * sqrt(2 * M_LN2) / (M_PI * 0.5) * 2;
    expect_near(signal_to_noise(true) / best, 1, 0.15);
    cr_expect_lt(signal_to_noise(false) / best, 0.65);
}

static double ripple_s(double x_m, double y_m) {
    return 4e-8 * (sin(x_m / (0.7 * MM)) + cos(y_m / (0.9 * MM)));
}

/* Both ways cross the ripples halfway to the point. */
static double complex rippled_sample(const void *context, sample_index index) {
    echo e = *(const echo *)context;
    const double *at_m = e.point_m, *element_m = e.acquisition->elements[index.channel].position_m;
    e.outward_m +=
        SOUND_SPEED * (ripple_s(at_m[0], at_m[1]) +
                       ripple_s((at_m[0] + element_m[0]) / 2, (at_m[1] + element_m[1]) / 2));
    return echo_sample(&e, index);
}

Test(das_physics, undoes_a_sheet_on_both_ways) {
    g_auto(ulm_acquisition) a = square_probe(SIDE);
    const echo e = {&a, {0.3 * MM, -0.2 * MM, 4 * MM}, 4 * MM};
    ulm_beamform_job job = job_around(&e);
    g_autofree ulm_delay_sheet *sheet = g_new(ulm_delay_sheet, 1);
    ulm_sheet_lay_out(&a, &job.grid, 2 * MM, sheet);
    for (size_t i = 0, row = (size_t)sheet->size[ULM_X]; i < ulm_sheet_nodes(sheet); i++) {
        const size_t x = i % row, y = i / row;
        sheet->delays_s[i] = ripple_s(sheet->origin_m[0] + (double)x * sheet->step_m,
                                      sheet->origin_m[1] + (double)y * sheet->step_m);
    }
    g_autofree float complex *clear = beamform_formula(job, 1, echo_sample, &e);
    g_autofree float complex *blurred = beamform_formula(job, 1, rippled_sample, &e);
    job.sheet = sheet;
    g_autofree float complex *undone = beamform_formula(job, 1, rippled_sample, &e);
    cr_expect_lt(cabsf(blurred[CENTRE] / clear[CENTRE]), 0.7);
    expect_near(cabsf(undone[CENTRE] / clear[CENTRE]), 1, 0.03);
    expect_near(cargf(undone[CENTRE] / clear[CENTRE]), 0, 0.15);
}
