#include "aberration/transmit.h"

#include "aberration/listen.h"

typedef struct {
    const ulm_acquisition *a;
    const ulm_screen *screen;
    double *fired_s;  /* (wave, element); infinite for those that do not */
    double *travel_s; /* from each element to the place in hand */
} sender;

/* By Fermat's principle: the first arrival, with the screen and without. A focused wave comes from
 * all its elements at once, over which the screen has no mean. */
static double lateness_s(const sender *s, const double at_m[3]) {
    const ulm_acquisition *a = s->a;
    double sum_s = 0, way_m[3];
    for (size_t e = 0; e < a->n_elements; e++)
        s->travel_s[e] = ulm_way_from(a, e, at_m, way_m) / a->sound_speed_m_s;
    for (size_t w = 0; w < a->n_waves; w++) {
        double clear_s = INFINITY, screened_s = INFINITY;
        for (size_t e = 0; e < a->n_elements; e++) {
            const double time_s = s->fired_s[w * a->n_elements + e] + s->travel_s[e];
            clear_s = MIN(clear_s, time_s);
            screened_s = MIN(screened_s, time_s + s->screen->elements[e].delay_s);
        }
        sum_s +=
            a->waves[w].kind != ULM_FOCUSED_WAVE && isfinite(clear_s) ? screened_s - clear_s : 0;
    }
    return sum_s / (double)a->n_waves;
}

ulm_depth_errors ulm_depth_errors_new(const ulm_acquisition *a, const ulm_screen *screen,
                                      const ulm_imaging *imaging) {
    const ulm_grid *grid = &imaging->grid;
    ulm_depth_errors errors = {*imaging, ulm_cells_of(imaging, (double[]){1.5, 1.5, 6}, 64)};
    if (ulm_screen_summarize(screen).rms_delay_s == 0)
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
    errors.deeper_m = g_new(double, errors.cells.count);
    for (size_t cell = 0; cell < errors.cells.count; cell++) {
        double at_m[3];
        size_t rest = cell;
        ULM_EACH_AXIS (k) {
            const size_t along = (size_t)errors.cells.along[k];
            at_m[k] = ulm_grid_at(
                grid, k, ((double)(rest % along) + 0.5) * grid->size[k] / (double)along - 0.5);
            rest /= along;
        }
        errors.deeper_m[cell] =
            lateness_s(&(sender){a, screen, fired_s, travel_s}, at_m) * a->sound_speed_m_s / 2;
    }
    return errors;
}

void ulm_correct_depths(const ulm_depth_errors *errors, GArray *points) {
    const ulm_grid *grid = &errors->imaging.grid;
    for (guint i = 0; errors->deeper_m && i < points->len; i++) {
        double *at_m = g_array_index(points, ulm_point, i).position_m, at[3];
        ULM_EACH_AXIS (k)
            at[k] = (at_m[k] - grid->origin_m[k]) / grid->step_m[k];
        at_m[ULM_Z] -= ulm_cells_interpolate(&errors->cells, errors->deeper_m, at);
    }
}
