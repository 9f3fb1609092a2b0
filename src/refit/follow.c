#include "refit/follow.h"

#include "track/spline.h"

/* Over which each part of an echo is smoothed. */
enum { RATE_FRAMES = 8, PHASE_FRAMES = 6, MODULUS_FRAMES = 11 };

/* A recursive filter, twice each way. */
void ulm_blur_series(float complex *values, size_t count, double width) {
    const double half = width * width / 4;
    const float kept = (float)(1 + (1 - sqrt(1 + 4 * half)) / (2 * half));
    for (int pass = 0; pass < 2; pass++) {
        float complex state = 0;
        for (size_t i = 0; i < count; i++)
            values[i] = state = kept * state + (1 - kept) * values[i];
        state *= 1 / (1 + kept); /* what the zeros beyond the end would send back */
        values[count - 1] = state;
        for (size_t i = count - 1; i-- > 0;)
            values[i] = state = kept * state + (1 - kept) * values[i];
    }
}

static float complex direction_of(float complex value) {
    const float power = ulm_power(value);
    return power > 1e-20F ? value / sqrtf(power) : 1;
}

/* The phase turns fast, but as the depth predicts; what is left turns at a rate that changes
 * slowly. Without both, the echo can be averaged over frames, and a neighbour at another speed
 * averages away. */
static void find_phases(const ulm_stage_set *set, const ulm_bead *beads, size_t count,
                        float complex *phases, float complex *scratch) {
    for (size_t i = 0; i < count; i++) {
        phases[i] = cexpf(I * (float)set->radians_per_voxel * beads[i].at[ULM_Z]);
        scratch[i] =
            i == 0 ? 0
                   : beads[i].echo * conjf(phases[i]) * conjf(beads[i - 1].echo) * phases[i - 1];
    }
    ulm_blur_series(scratch, count, RATE_FRAMES);
    float complex turned = 1;
    for (size_t i = 0; i < count; i++) {
        turned *= direction_of(scratch[i]);
        phases[i] *= turned;
        scratch[i] = beads[i].echo * conjf(phases[i]);
    }
    ulm_blur_series(scratch, count, PHASE_FRAMES);
    for (size_t i = 0; i < count; i++)
        phases[i] *= direction_of(scratch[i]);
}

static void fit_amplitudes(const ulm_stage_set *set, ulm_bead *beads, size_t count) {
    const float flicker = 3e-4F; /* the share of the power that is not smooth */
    g_autofree float complex *phases = g_new(float complex, 2 * count);
    float complex *moduli = phases + count;
    find_phases(set, beads, count, phases, moduli);
    for (size_t i = 0; i < count; i++) /* the imaginary part sums the weights */
        moduli[i] = crealf(beads[i].echo * conjf(phases[i])) + I;
    ulm_blur_series(moduli, count, MODULUS_FRAMES);
    for (size_t i = 0; i < count; i++) {
        const float modulus = fmaxf(crealf(moduli[i]) / cimagf(moduli[i]), 0.1F);
        const float unsteady = flicker * modulus * modulus;
        const float complex smooth = modulus * phases[i];
        beads[i].amplitude = smooth + unsteady / (1 + unsteady) * (beads[i].echo - smooth);
        beads[i].twin *= conjf(phases[i]);
    }
}

/* One Gauss-Newton step from where the bead is. */
static void measure(const ulm_stage_set *set, const ulm_reading *reading, ulm_bead *bead) {
    const ulm_calibration *calibration = set->like.calibration;
    double at[3];
    ulm_widen(bead->at, at);
    const ulm_local_shape *h = &ulm_psf_at(&calibration->psf, at)->centre;
    const float power = ulm_power(bead->amplitude) + 1e-3F;
    ULM_EACH_AXIS (k) {
        const float width = (float)calibration->optics.width[k];
        const float curvature = fmaxf(-crealf(h->curvature[k][k]), 0.2F / (width * width));
        const float complex slope =
            conjf(bead->amplitude) * (reading->slope[k] - reading->value * h->slope[k]) / power;
        const float step = crealf(slope) / curvature;
        const bool flat = ulm_is_flat(&calibration->imaging, k);
        bead->tilt[k] = flat ? 0 : cimagf(slope) / sqrtf(curvature);
        bead->sharpness[k] =
            flat ? 1
                 : -crealf(conjf(bead->amplitude) * reading->curvature[k]) / (power * curvature);
        bead->measured[k] = flat ? 0 : bead->at[k] + CLAMP(step, -width, width);
        bead->weight[k] = 1 / ((0.5F + 1.5F * bead->crowding / sqrtf(power)) / (power * curvature) +
                               (float)ulm_square(ULM_LEAST_ERROR / set->voxel[k]));
    }
}

/* With Cauchy's weights. */
static ulm_knot *knots_for(const ulm_stage_set *set, const ulm_bead *beads, size_t count) {
    ulm_knot *knots = g_new(ulm_knot, count);
    for (size_t i = 0; i < count; i++) {
        double chi_squared = 0;
        ULM_EACH_AXIS (k)
            chi_squared += ulm_square(beads[i].measured[k] - beads[i].at[k]) * beads[i].weight[k];
        const double trust = 1 / (1 + chi_squared / 20);
        ULM_EACH_AXIS (k) {
            knots[i].smooth[k] = beads[i].at[k] * set->voxel[k];
            knots[i].measured[k] = beads[i].measured[k] * set->voxel[k];
            knots[i].weight[k] = trust * beads[i].weight[k] / ulm_square(set->voxel[k]);
        }
    }
    return knots;
}

static ulm_horizon horizon_for(const ulm_knot *knots, size_t count, double steady_frames) {
    const double frames = ulm_frames_per_wavelength(knots, count);
    double weight = 0;
    for (size_t i = 0; i < count; i++)
        weight += knots[i].weight[ULM_X] / (double)count;
    /* A bright bubble needs less smoothing, and a path that missed it would leave more behind. */
    const double noisy = pow(fmax(weight * ulm_square(0.05), 0.2), -0.25);
    return (ulm_horizon){noisy * frames, noisy * fmin(9 * frames, steady_frames)};
}

void ulm_follow_readings(const ulm_stage_set *set, const ulm_reading *readings, size_t count,
                         ulm_bead *beads) {
    for (size_t i = 0; i < count; i++) {
        beads[i].echo = readings[i].value;
        beads[i].fitted++;
    }
    fit_amplitudes(set, beads, count);
    for (size_t i = 0; i < count; i++)
        measure(set, &readings[i], &beads[i]);
    g_autofree ulm_knot *knots = knots_for(set, beads, count);
    const ulm_horizon horizon = horizon_for(knots, count, set->steady_frames);
    for (size_t i = 0; beads[count / 2].fitted == 1 && i < count; i++)
        memset(knots[i].smooth, 0, sizeof knots[i].smooth); /* raw spots give no direction */
    ulm_fit_spline(knots, count, horizon);
    for (size_t i = 0; i < count; i++)
        ULM_EACH_AXIS (k)
            beads[i].at[k] = (float)(knots[i].smooth[k] / set->voxel[k]);
}

/* A heart moves all bubbles at one rhythm, so the long paths vote. A wrong path has no louder a
 * voice than a right one. */
double ulm_steady_frames(const ulm_stage_set *set, const ulm_paths *paths) {
    enum { CHOICES = 7, LONG = 30, ENOUGH_BEADS = 3000 };
    const double choices[CHOICES] = {3, 4.5, 7, 10, 15, 22, 33}, loudest = 7.5;
    const guint stride = paths->beads->len / ENOUGH_BEADS + 1;
    double regrets[CHOICES] = {0};
    for (guint p = 0, count = 0; p < paths->paths->len; p += stride) {
        const ulm_bead *beads = ulm_beads_of(paths, p, &count);
        double costs[CHOICES], least = INFINITY;
        if (count < LONG)
            continue;
        for (size_t c = 0; c < CHOICES; c++) {
            g_autofree ulm_knot *knots = knots_for(set, beads, count);
            costs[c] = ulm_fit_spline(knots, count, horizon_for(knots, count, choices[c]));
            least = fmin(least, costs[c]);
        }
        for (size_t c = 0; c < CHOICES; c++)
            regrets[c] += fmin(costs[c] - least, loudest);
    }
    size_t best = 2;
    for (size_t c = 0; c < CHOICES; c++)
        best = regrets[c] < regrets[best] ? c : best;
    return choices[best];
}
