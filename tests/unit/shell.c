#include "simulate/shell.h"
#include "support/testing.h"

static double response(double radius_m, double frequency_hz) {
    return cabs(ulm_shell_response(radius_m, (ulm_drive){frequency_hz, 8 / frequency_hz, 100})) /
           100;
}

Test(shell, scatters_by_its_radius_far_above_resonance) {
    expect_near(response(3e-6, 20e6), 3e-6, 0.1e-6);
}

/* A driven oscillator, with the stiffness of the gas and the shell. */
Test(shell, scatters_by_the_square_of_the_frequency_far_below_resonance) {
    const double radius_m = 1e-6, frequency_hz = 3e5;
    const double stiffness = 3 * 1.095 * (101325 + 0.01 / radius_m) + (4 * 0.555 - 0.01) / radius_m;
    const double inertia = 1000 * ulm_square(2 * M_PI * frequency_hz * radius_m);
    expect_near(response(radius_m, frequency_hz) / (radius_m * inertia / stiffness), 1, 0.02);
}
