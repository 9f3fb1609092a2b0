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

/* By Fermat's principle: the first arrival, with the screen and without. A focused wave comes from
 * all its elements at once, over which the screen has no mean. */
static double detour_m(const sender *s, size_t wave) {
    const ulm_acquisition *a = s->a;
    double clear_s = INFINITY, screened_s = INFINITY;
    for (size_t e = 0; e < a->n_elements; e++) {
        const double time_s = s->fired_s[wave * a->n_elements + e] + s->travel_s[e];
        clear_s = MIN(clear_s, time_s);
        screened_s = MIN(screened_s, time_s + s->screen->elements[e].delay_s);
    }
    return a->waves[wave].kind != ULM_FOCUSED_WAVE && isfinite(clear_s)
               ? (screened_s - clear_s) * a->sound_speed_m_s
               : 0;
}

/* The mean detour moves a bubble away from the aperture. One that grows with the steering moves it
 * sideways, as far as the waves' share of the focusing goes. */
static void find_shift(const sender *s, const double at_m[3], double shift_m[3]) {
    const ulm_acquisition *a = s->a;
    const double n = (double)a->n_waves;
    double looking[2], spread[2], mean_m = 0, steering[2] = {0}, squares[2] = {0},
                                  products_m[2] = {0};
    view_from_probe(s, at_m, looking, spread);
    for (size_t w = 0; w < a->n_waves; w++) {
        const double late_m = detour_m(s, w);
        mean_m += late_m / n;
        for (int k = ULM_X; k <= ULM_Y && a->waves[w].kind == ULM_PLANE_WAVE; k++) {
            steering[k] += a->waves[w].direction[k] / n;
            squares[k] += ulm_square(a->waves[w].direction[k]) / n;
            products_m[k] += a->waves[w].direction[k] * late_m / n;
        }
    }
    shift_m[ULM_Z] = mean_m / 2;
    for (int k = ULM_X; k <= ULM_Y; k++)
        shift_m[k] = ulm_is_row_column(a)
                         ? 0
                         : looking[k] * mean_m / 2 +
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
