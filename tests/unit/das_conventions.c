/* Delays, phases and apertures of delay-and-sum, against values worked out by hand. */
#include "support/channels.h"

static double complex ones(const void *context, sample_index index) {
    (void)context, (void)index;
    return 1;
}

static double complex ramp(const void *context, sample_index index) {
    (void)context;
    return (double)index.sample;
}

static double complex voxel_value(ulm_beamform_job job, sample_formula *formula,
                                  const void *context) {
    g_autofree float complex *iq = beamform_formula(job, 1, formula, context);
    return iq[0];
}

/* Each sample holds its own number, so the voxel's magnitude tells where it was read. */
static double sample_read(const ulm_acquisition *a, ulm_grid voxel) {
    return cabs(voxel_value(plain_job(a, voxel), ramp, NULL));
}

static double complex one_channel(const void *channel, sample_index index) {
    return index.channel == *(const size_t *)channel;
}

static double weight_of(ulm_beamform_job job, size_t channel) {
    return cabs(voxel_value(job, one_channel, &channel));
}

Test(das_conventions, allows_for_the_time_to_the_pulse_peak) {
    g_auto(ulm_acquisition) a = square_probe(1);
    a.waves[0].delay_s = -0.4e-6;
    expect_near(sample_read(&a, voxel_at(0, 0, 10)) / FREQUENCY, 13.387e-6, 1e-9);
}

Test(das_conventions, counts_samples_from_the_initial_time) {
    g_auto(ulm_acquisition) a = square_probe(1);
    /* A start depth of 5 wavelengths and a lens of 2, both ways; the peak comes at 1.5 cycles. */
    a.first_sample_s = (10 - 4 - 1.5) / FREQUENCY;
    expect_near(sample_read(&a, voxel_at(0, 0, 10)), 96.961, 2e-3);
}

Test(das_conventions, gives_each_wave_its_own_time_zero) {
    const double degrees[] = {3, 6}, last_firing_s[] = {0.316e-6, 0.631e-6};
    for (int i = 0; i < 2; i++) {
        ulm_wave wave = {.delay_s = -last_firing_s[i] / 2, .sound_speed_m_s = SOUND_SPEED};
        ulm_direction(degrees[i] * M_PI / 180, 0, wave.direction);
        expect_near(ulm_wave_arrival(&wave, (double[]){-4.65 * MM, 0, 0}), 0, 1e-9);
        expect_near(ulm_wave_arrival(&wave, (double[]){0, 0, 0}), last_firing_s[i] / 2, 1e-9);
        expect_near(ulm_wave_arrival(&wave, (double[]){4.65 * MM, 0, 0}), last_firing_s[i], 1e-9);
    }
}

Test(das_conventions, turns_the_phase_by_the_demodulation_frequency) {
    for (int multiple = 1; multiple <= 2; multiple++) { /* resampled, then as recorded */
        g_auto(ulm_acquisition) a = square_probe(1);
        a.modulation_frequency_hz = 6.25e6;
        a.sampling_frequency_hz *= multiple;
        const ulm_grid voxel = voxel_at(0, 0, 10.04e-6 * SOUND_SPEED / 2 / MM);
        expect_near(carg(voxel_value(plain_job(&a, voxel), ones, NULL)) * 180 / M_PI, 270 - 360, 3);
    }
}

Test(das_conventions, f_number_is_depth_over_the_full_aperture) {
    g_auto(ulm_acquisition) a = square_probe(32);
    /* Undemodulated samples gain no phase, so the sum counts the elements. */
    a.modulation_frequency_hz = 0;
    a.center_frequency_hz = 1e6;
    ulm_beamform_job job = plain_job(&a, voxel_at(0, 0, 6));
    expect_near(cabs(voxel_value(job, ones, NULL)), 1024, 0.1);
    job.options.f_number = 2;
    expect_near(cabs(voxel_value(job, ones, NULL)), 100, 0.1);
}

Test(das_conventions, silent_elements_leave_the_echo_alone) {
    g_auto(ulm_acquisition) a = square_probe(2);
    const ulm_beamform_job job = plain_job(&a, voxel_at(0.1, 0, 6));
    const double complex all_firing = voxel_value(job, ramp, NULL);
    a.fires[0] = a.fires[3] = false;
    cr_expect_gt(cabs(all_firing), 100);
    expect_near(cabs(voxel_value(job, ramp, NULL) - all_firing), 0, 1e-3);
}

Test(das_conventions, weights_apply_when_the_delay_is_a_whole_sample) {
    g_auto(ulm_acquisition) a = square_probe(3);
    /* The middle row's ends lie half way to the aperture's edge; its centre reads sample 60. */
    ulm_beamform_job job = plain_job(&a, voxel_at(0, 0, 30 * WAVELENGTH / MM));
    job.options.f_number = 30 * WAVELENGTH / (1.2 * MM);
    job.options.window = ULM_HANN;
    expect_near(weight_of(job, 3), 0.5, 1e-3);
    expect_near(weight_of(job, 4), 1, 1e-3);
    expect_near(weight_of(job, 5), 0.5, 1e-3);
    expect_near(weight_of(job, 0), 0.25, 1e-3);
}

Test(das_conventions, tukey_tapers_the_outer_half) {
    g_auto(ulm_acquisition) a = square_probe(9);
    ulm_beamform_job job = plain_job(&a, voxel_at(0, 0, 6));
    job.options.f_number = 2.5;
    job.options.window = ULM_TUKEY;
    const double wanted[] = {1, 1, 1, 0.5, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        expect_near(weight_of(job, 40 + i), wanted[i], 1e-3);
}

Test(das_conventions, composes_azimuth_then_elevation) {
    double normal[3];
    ulm_direction(10 * M_PI / 180, 5 * M_PI / 180, normal);
    expect_near(ulm_distance(normal, (double[]){0.17299, 0.08716, 0.98106}), 0, 1e-5);
}

Test(das_conventions, a_line_hears_at_its_nearest_point) {
    g_auto(ulm_acquisition) a = square_probe(1);
    a.elements[0].size_m[ULM_Y] = 12 * MM;
    expect_near(sample_read(&a, voxel_at(3, 4, 10)) / FREQUENCY, 13.273e-6, 1e-9);
    expect_near(sample_read(&a, voxel_at(0, 9, 10)) / FREQUENCY, 13.273e-6,
                1e-9); /* past its end */
}
