#include "simulate/shell.h"

#include "base/geometry.h"

/* Blood as water, and a shell like SonoVue's, in SI. */
static const double density = 1000, viscosity = 1e-3, sound_speed = 1500, ambient = 101325,
                    polytropic = 1.095, elasticity = 0.55, shell_viscosity = 6e-9,
                    water_tension = 0.072, rest_tension = 0.005;

/* None while the shell is buckled, and water's once it has broken. */
static double tension(double rest_m, double radius_m) {
    const double over_buckled = ulm_square(radius_m / rest_m) * (1 + rest_tension / elasticity);
    return CLAMP(elasticity * (over_buckled - 1), 0, water_tension);
}

static double acceleration(double rest_m, double radius_m, double speed, double driving_pa) {
    const double gas = (ambient + 2 * rest_tension / rest_m) *
                       pow(rest_m / radius_m, 3 * polytropic) *
                       (1 - 3 * polytropic * speed / sound_speed);
    const double wall =
        (2 * tension(rest_m, radius_m) + 4 * speed * (viscosity + shell_viscosity / radius_m)) /
        radius_m;
    return ((gas - wall - ambient - driving_pa) / density - 1.5 * speed * speed) / radius_m;
}

double complex ulm_shell_response(double radius_m, ulm_drive drive) {
    const double step_s = fmin(1e-3 / drive.frequency_hz, 5e-11);
    const long steps = lround(5 * drive.sigma_s / step_s);
    double now_m = radius_m, speed = 0, weights = 0;
    double complex sum = 0;
    for (long i = -steps; i <= steps; i++) {
        const double time_s = (double)i * step_s;
        const double envelope = exp(-0.5 * ulm_square(time_s / drive.sigma_s));
        const double complex wave = envelope * ulm_turn(-drive.frequency_hz * time_s);
        const double push = acceleration(radius_m, now_m, speed, drive.pressure_pa * creal(wave));
        sum += 2 * wave * density * now_m * (now_m * push + 2 * speed * speed);
        weights += envelope * envelope;
        speed += push * step_s;
        now_m = fmax(now_m + speed * step_s, radius_m / 8); /* the gas's hard core */
    }
    return sum / weights;
}
