#include "beamform/equalizer.h"
#include "support/channels.h"

/* As it is sampled: for RF, only the half of the spectrum that is used. */
static double complex pulse_at(double time_s) {
    const double cycles = time_s * FREQUENCY - 20;
    return exp(-0.5 * ulm_square(cycles / 1.5)) * ulm_turn(cycles);
}

Test(equalizer, advances_and_weighs_each_channel) {
    const double rates[] = {1, 2, 4, 4 / 3.0}, demodulated[] = {1, 0.8, 0, 0};
    for (size_t mode = 0; mode < G_N_ELEMENTS(rates); mode++) {
        g_auto(ulm_acquisition) a = square_probe(2);
        g_autofree ulm_screen *screen = ulm_screen_new(4);
        g_autofree float complex *samples = g_new(float complex, 4 * a.n_samples);
        a.sampling_frequency_hz = rates[mode] * FREQUENCY;
        a.modulation_frequency_hz = demodulated[mode] * FREQUENCY;
        for (size_t i = 0; i < 4 * a.n_samples; i++) {
            const size_t e = i / a.n_samples;
            const double time_s = (double)(i % a.n_samples) / a.sampling_frequency_hz;
            screen->elements[e] = (ulm_screen_entry){((double)e - 1.3) * 1.1e-7, 0.25 * (double)e};
            samples[i] = (float complex)(pulse_at(time_s - screen->elements[e].delay_s) *
                                         ulm_turn(-a.modulation_frequency_hz * time_s));
        }
        ulm_channel_view view = {ULM_F32,
                                 {{{(char *)samples, (char *)samples + sizeof(float)},
                                   (ptrdiff_t)(a.n_samples * sizeof *samples),
                                   sizeof *samples}}};
        ulm_equalizer *equalizer = ulm_equalizer_new(&a, screen);
        ulm_equalize(equalizer, 1, &view);
        for (size_t i = 0; i < 4 * a.n_samples; i++) {
            const double time_s = (double)(i % a.n_samples) / a.sampling_frequency_hz;
            const double complex wanted = screen->elements[i / a.n_samples].weight *
                                          pulse_at(time_s) *
                                          ulm_turn(-a.modulation_frequency_hz * time_s);
            expect_near(
                cabs(((const float complex *)(const void *)view.frames[0].parts[0])[i] - wanted), 0,
                0.015);
        }
        ulm_equalizer_free(equalizer);
    }
}
