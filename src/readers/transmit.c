#include "readers/transmit.h"

#include "base/numeric.h"

typedef struct {
    const ulm_acquisition *acquisition;
    const double *times_s;
    double centre_m[3], mean_s; /* of the elements that fire */
    size_t count;
} firing;

/* Least squares, in millimetres from the firing's centre. With d the distance that the wave has
 * run, a plane wave has d = n.e, and one from s has (d - a)^2 = |e - s|^2, which is linear in a,
 * sx, sy and |s|^2 - a^2. An axis with no extent gives 0. */
static void solve(const firing *f, bool spherical, double unknowns[4]) {
    double normal[16] = {1e-9, [5] = 1e-9, [10] = 1e-9, [15] = 1e-9};
    for (size_t e = 0; e < f->acquisition->n_elements; e++) {
        const double *position_m = f->acquisition->elements[e].position_m;
        const double x = 1e3 * (position_m[0] - f->centre_m[0]),
                     y = 1e3 * (position_m[1] - f->centre_m[1]);
        const double d = 1e3 * (f->times_s[e] - f->mean_s) * f->acquisition->sound_speed_m_s;
        const double row[4] = {x, y, spherical ? d : 0, 1};
        for (int i = 0; i < 4 && !isnan(d); i++) {
            unknowns[i] += row[i] * (spherical ? d * d - x * x - y * y : d);
            for (int j = 0; j <= i; j++)
                normal[4 * i + j] += row[i] * row[j];
        }
    }
    if (ulm_cholesky(4, normal))
        ulm_cholesky_solve(4, normal, unknowns);
}

static ulm_wave plane_wave(const firing *f) {
    double n[4] = {0};
    solve(f, false, n);
    ulm_wave wave = {.sound_speed_m_s = f->acquisition->sound_speed_m_s};
    for (int k = ULM_X; k <= ULM_Y; k++) /* rounding must not tilt it out of its plane */
        wave.direction[k] = fabs(n[k]) < 2e-4 ? 0 : n[k];
    wave.direction[ULM_Z] = sqrt(1 - ulm_dot(wave.direction, wave.direction));
    return wave;
}

static ulm_wave spherical_wave(const firing *f) {
    double u[4] = {0};
    if (f->count > 1)
        solve(f, true, u);
    const double a = u[2] / 2, x = -u[0] / 2, y = -u[1] / 2;
    const double depth = sqrt(fmax(u[3] + a * a - x * x - y * y, 0));
    const double source_m[3] = {f->centre_m[0] + 1e-3 * x, f->centre_m[1] + 1e-3 * y,
                                f->centre_m[2] + 1e-3 * (a > 0 ? depth : -depth) - 1e-12};
    ulm_wave wave = {.kind = a > 0 ? ULM_FOCUSED_WAVE : ULM_DIVERGING_WAVE,
                     .distance_m = ulm_length(source_m),
                     .sound_speed_m_s = f->acquisition->sound_speed_m_s};
    ULM_EACH_AXIS (k)
        wave.direction[k] = source_m[k] / wave.distance_m;
    return wave;
}

/* The RMS of the firing times less the wave's, as a distance; and their mean, as a time. */
static double misfit(const firing *f, const ulm_wave *wave, double *late_s) {
    double sum = 0, squares = 0;
    for (size_t e = 0; e < f->acquisition->n_elements; e++) {
        const double late =
            f->times_s[e] - ulm_wave_arrival(wave, f->acquisition->elements[e].position_m);
        sum += isnan(f->times_s[e]) ? 0 : late;
        squares += isnan(f->times_s[e]) ? 0 : late * late;
    }
    *late_s = sum / (double)f->count;
    const double variance = squares / (double)f->count - *late_s * *late_s;
    return wave->sound_speed_m_s * (variance < 0 ? 0 : sqrt(variance));
}

ulm_status ulm_fit_wave(ulm_acquisition *a, size_t index, const double *times_s, ulm_error *err) {
    firing f = {a, times_s};
    for (size_t e = 0; e < a->n_elements; e++)
        f.count += a->fires[index * a->n_elements + e] = !isnan(times_s[e]);
    for (size_t e = 0; e < a->n_elements; e++) {
        f.mean_s += isnan(times_s[e]) ? 0 : times_s[e] / (double)f.count;
        ULM_EACH_AXIS (k)
            f.centre_m[k] += isnan(times_s[e]) ? 0 : a->elements[e].position_m[k] / (double)f.count;
    }
    if (f.count == 0)
        return ulm_refuse(err, "no element fires in transmit %zu", index + 1);
    const double wavelength_m = isnan(ulm_wavelength(a)) ? 2e-4 : ulm_wavelength(a);
    double late_s = 0;
    for (size_t w = 0; w < index && f.count > 1; w++) /* the panels of one wave must add as one */
        if (misfit(&f, &a->waves[w], &late_s) < 0.01 * wavelength_m &&
            fabs(late_s) * a->sound_speed_m_s < 0.01 * wavelength_m) {
            a->waves[index] = a->waves[w];
            return ULM_OK;
        }
    ulm_wave wave = plane_wave(&f);
    if (!ulm_is_row_column(a) &&
        (f.count == 1 || !(misfit(&f, &wave, &late_s) < wavelength_m / 30)))
        wave = spherical_wave(&f);
    if (!(misfit(&f, &wave, &late_s) < wavelength_m / 10))
        return ulm_refuse(err, "the delays of transmit %zu make %s", index + 1,
                          ulm_is_row_column(a) ? "no plane wave"
                                               : "neither a plane nor a spherical wave");
    wave.delay_s = -late_s;
    a->waves[index] = wave;
    return ULM_OK;
}

void ulm_steer_wave(ulm_wave *wave, const double angles_rad[2], double focus_m) {
    wave->kind = focus_m == 0  ? ULM_PLANE_WAVE
                 : focus_m < 0 ? ULM_DIVERGING_WAVE
                               : ULM_FOCUSED_WAVE;
    wave->distance_m = fabs(focus_m);
    ulm_direction(angles_rad[0], angles_rad[1], wave->direction);
    ULM_EACH_AXIS (k)
        wave->direction[k] *= focus_m < 0 ? -1 : 1;
}

double ulm_first_firing(const ulm_acquisition *a, size_t index) {
    ulm_wave wave = a->waves[index];
    double first_s = INFINITY;
    wave.delay_s = 0;
    for (size_t e = 0; e < a->n_elements; e++)
        first_s = fmin(first_s, ulm_wave_arrival(&wave, a->elements[e].position_m));
    return first_s;
}

void ulm_refract_wave(ulm_wave *wave, double sound_speed_m_s) {
    double *n = wave->direction;
    if (wave->kind == ULM_PLANE_WAVE && sound_speed_m_s != wave->sound_speed_m_s) {
        n[ULM_X] *= sound_speed_m_s / wave->sound_speed_m_s;
        n[ULM_Y] *= sound_speed_m_s / wave->sound_speed_m_s;
        n[ULM_Z] = sqrt(fmax(1 - ulm_square(n[ULM_X]) - ulm_square(n[ULM_Y]), 0));
    }
    wave->sound_speed_m_s = sound_speed_m_s;
}
