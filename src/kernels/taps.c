#include "kernels/taps.h"

#include <math.h>

ulm_taps ulm_tap_table[ULM_TAP_PHASES + 1];

/* A sinc under a Gaussian-like window, good to 1% up to 0.3 cycles a voxel. A cubic's errors would
 * pull bubbles towards voxel centres. */
static double windowed_sinc(double x) {
    const double sinc = fabs(x) < 1e-12 ? 1 : sin(M_PI * x) / (M_PI * x);
    return sinc * exp(-0.13 * x * x - 0.007 * x * x * x * x);
}

static double weight(double fraction, int tap) {
    double sum = 0;
    for (int t = 0; t < ULM_TAPS; t++)
        sum += windowed_sinc(fraction + ULM_TAPS_BEFORE - t);
    return windowed_sinc(fraction + ULM_TAPS_BEFORE - tap) / sum;
}

void ulm_fill_tap_table(void) {
    const double h = 1e-3;
    for (int phase = 0; phase <= ULM_TAP_PHASES; phase++)
        for (int i = 0; i < 2 * ULM_TAPS; i++) {
            const double at = (double)phase / ULM_TAP_PHASES;
            const double before = weight(at - h, i / 2), here = weight(at, i / 2);
            const double after = weight(at + h, i / 2);
            ulm_tap_table[phase].weight[0][i] = (float)here;
            ulm_tap_table[phase].weight[1][i] = (float)((after - before) / (2 * h));
            ulm_tap_table[phase].weight[2][i] = (float)((after - 2 * here + before) / (h * h));
        }
}
