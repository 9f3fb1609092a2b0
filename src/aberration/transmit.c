#include "aberration/transmit.h"

#include "base/points.h"

typedef struct {
    const ulm_acquisition *a;
    const ulm_screen *screen;
    double f_number;
    double *fired_s;  /* (wave, element); infinite for those that do not */
    double *travel_s; /* from each element to the place in hand */
} sender;

/* The mean direction from the aperture to a place, and its variance along x and y. Also sets the
 * travel times. */
static void view_from_probe(const sender *s, const double at_m[3], double mean[2],
                            double variance[2]) {
    double total = 1e-9, sums[2] = {0}, squares[2] = {0}, way_m[3];
    for (size_t e = 0; e < s->a->n_elements; e++) {
        const double range_m = ulm_way_from(s->a, e, at_m, way_m) + 1e-9;
        const double edge = 2 * s->f_number * fmax(fabs(way_m[ULM_X]), fabs(way_m[ULM_Y])) /
                            fmax(way_m[ULM_Z], 1e-9);
        const double weight =
            edge < 1 ? 1 - 0.6 * edge * edge : 0; /* about an element's directivity */
        s->travel_s[e] = range_m / s->a->sound_speed_m_s;
        total += weight;
        for (int k = ULM_X; k <= ULM_Y; k++) {
            sums[k] += weight * way_m[k] / range_m;
            squares[k] += weight * ulm_square(way_m[k] / range_m);
        }
    }
    for (int k = ULM_X; k <= ULM_Y; k++) {
        mean[k] = sums[k] / total;
        variance[k] = squares[k] / total - ulm_square(mean[k]);
    }
}

static double arrival_s(const sender *s, size_t wave, size_t element, bool screened) {
    return s->fired_s[wave * s->a->n_elements + element] + s->travel_s[element] +
           (screened ? s->screen->elements[element].delay_s : 0);
}

static double first_arrival_s(const sender *s, size_t wave, bool screened) {
    double first_s = INFINITY;
    for (size_t e = 0; e < s->a->n_elements; e++)
        first_s = MIN(first_s, arrival_s(s, wave, e, screened));
    return first_s;
}

enum { BINS_A_PERIOD = 4, BINS = 16 * BINS_A_PERIOD + 1, PULSE_REACH = 3 * BINS_A_PERIOD };

/* The waves' sum at one place, around the time at which they would come through no screen. */
typedef struct {
    float complex bins[BINS];
} wavelets;

/* Late wavelets cancel one another. They are faded out, or the errors of their delays would count.
 */
static void add_wavelets(const sender *s, size_t wave, bool screened, double first_s,
                         double clear_s, wavelets *sum) {
    const double hz = s->a->center_frequency_hz, fading_periods = 2.5;
    for (size_t e = 0; e < s->a->n_elements; e++) {
        const double time_s = arrival_s(s, wave, e, screened);
        const float faded = (float)((time_s - first_s) * hz / fading_periods),
                    periods = (float)((time_s - clear_s) * hz);
        const float at = periods * BINS_A_PERIOD + (BINS - 1) / 2.0F;
        if (!(faded < 2 && at >= 0 && at < BINS - 1))
            continue;
        const float radians = (float)(2 * M_PI) * periods, share = at - (float)(int)at;
        const float complex wavelet = expf(-faded * faded) * (cosf(radians) - I * sinf(radians));
        sum->bins[(int)at] += (1 - share) * wavelet;
        sum->bins[(int)at + 1] += share * wavelet;
    }
}

/* In periods, for a pulse whose envelope has a standard deviation of one. */
static double peak_of(const wavelets *sum) {
    float pulse[PULSE_REACH + 1];
    double heights[BINS];
    int best = 1;
    for (int i = 0; i <= PULSE_REACH; i++)
        pulse[i] = expf(-0.5F * (float)(i * i) / (BINS_A_PERIOD * BINS_A_PERIOD));
    for (int i = 0; i < BINS; i++) {
        float complex value = 0;
        for (int j = MAX(i - PULSE_REACH, 0); j <= MIN(i + PULSE_REACH, BINS - 1); j++)
            value += pulse[abs(i - j)] * sum->bins[j];
        heights[i] = sqrtf(ulm_power(value));
        best = i > 1 && i < BINS - 1 && heights[i] > heights[best] ? i : best;
    }
    const double *h = heights + best;
    return (best + 0.5 * (h[1] - h[-1]) / fmax(2 * h[0] - h[-1] - h[1], 1e-9)) / BINS_A_PERIOD;
}

/* Each wave's detour is that of its first arrival, by Fermat's principle. But where a strong screen
 * folds the wavefront, the first arrival is not the loudest; so the detour of them all is returned
 * by Huygens'. A focused wave comes from all its elements at once, over which the screen has no
 * mean. */
static double find_detours(const sender *s, double *detours_m) {
    wavelets clear = {0}, screened = {0};

    for (size_t w = 0; w < s->a->n_waves; w++) {
        const double clear_s = first_arrival_s(s, w, false), first_s = first_arrival_s(s, w, true);
        detours_m[w] = 0;
        if (s->a->waves[w].kind == ULM_FOCUSED_WAVE || !isfinite(clear_s))
            continue;
        detours_m[w] = (first_s - clear_s) * s->a->sound_speed_m_s;
        add_wavelets(s, w, false, clear_s, clear_s, &clear);
        add_wavelets(s, w, true, first_s, clear_s, &screened);
    }
    return (peak_of(&screened) - peak_of(&clear)) * ulm_wavelength(s->a);
}

/* Their common detour moves a bubble away from the aperture. One that grows with the steering moves
 * it sideways, as far as the waves' share of the focusing goes. */
static void find_shift(const sender *s, const double at_m[3], double shift_m[3]) {
    const ulm_acquisition *a = s->a;
    const double n = (double)a->n_waves;
    double looking[2], spread[2], mean_m = 0, steering[2] = {0}, squares[2] = {0},
                                  products_m[2] = {0};
    g_autofree double *detours_m = g_new(double, a->n_waves);
    view_from_probe(s, at_m, looking, spread);
    shift_m[ULM_Z] = find_detours(s, detours_m) / 2;
    for (size_t w = 0; w < a->n_waves; w++) {
        const double late_m = detours_m[w];
        mean_m += late_m / n;
        for (int k = ULM_X; k <= ULM_Y && a->waves[w].kind == ULM_PLANE_WAVE; k++) {
            steering[k] += a->waves[w].direction[k] / n;
            squares[k] += ulm_square(a->waves[w].direction[k]) / n;
            products_m[k] += a->waves[w].direction[k] * late_m / n;
        }
    }

    for (int k = ULM_X; k <= ULM_Y; k++)
        shift_m[k] = ulm_is_row_column(a)
                         ? 0
                         : looking[k] * shift_m[ULM_Z] +
                               (products_m[k] - steering[k] * mean_m) /
                                   (spread[k] + squares[k] - ulm_square(steering[k]) + 1e-4);
}

ulm_transmit_errors ulm_transmit_errors_new(const ulm_acquisition *a, double f_number,
                                            const ulm_screen *screen, const ulm_imaging *imaging) {
    const ulm_grid *grid = &imaging->grid;
    ulm_transmit_errors errors = {*imaging, ulm_cells_of(imaging, (double[]){1.5, 1.5, 6}, 64)};
    if (ulm_screen_summarize(screen).rms_delay_s == 0 || ulm_has_sheet(screen))
        return errors;
    g_autofree double *fired_s = g_new(double, a->n_waves * a->n_elements);
    g_autofree double *travel_s = g_new(double, a->n_elements);
    g_autofree bool *listens = g_new(bool, a->n_elements);
    const bool lines = ulm_is_row_column(a);
    for (size_t w = 0; w < a->n_waves; w++) {
        ulm_find_listeners(a, w, listens);
        for (size_t e = 0, i = w * a->n_elements; e < a->n_elements; e++, i++)
            fired_s[i] = (lines ? !listens[e] : a->fires[i])
                             ? ulm_wave_arrival(&a->waves[w], a->elements[e].position_m)
                             : INFINITY;
    }
    errors.shifts_m = g_new(double, 3 * errors.cells.count);
    for (size_t cell = 0; cell < errors.cells.count; cell++) {
        double at_m[3], shift_m[3];
        size_t rest = cell;
        ULM_EACH_AXIS (k) {
            const size_t along = (size_t)errors.cells.along[k];
            at_m[k] = ulm_grid_at(
                grid, k, ((double)(rest % along) + 0.5) * grid->size[k] / (double)along - 0.5);
            rest /= along;
        }
        find_shift(&(sender){a, screen, f_number, fired_s, travel_s}, at_m, shift_m);
        ULM_EACH_AXIS (k)
            errors.shifts_m[(size_t)k * errors.cells.count + cell] =
                ulm_is_flat(imaging, k) ? 0 : shift_m[k];
    }
    return errors;
}

void ulm_undo_transmit_errors(const ulm_transmit_errors *errors, GArray *points) {
    const ulm_grid *grid = &errors->imaging.grid;
    for (guint i = 0; errors->shifts_m && i < points->len; i++) {
        double *at_m = g_array_index(points, ulm_point, i).position_m, at[3];
        ULM_EACH_AXIS (k)
            at[k] = (at_m[k] - grid->origin_m[k]) / grid->step_m[k];
        ULM_EACH_AXIS (k)
            at_m[k] -= ulm_cells_interpolate(
                &errors->cells, errors->shifts_m + (size_t)k * errors->cells.count, at);
    }
}
