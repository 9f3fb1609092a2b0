/* A sheet of delays, which each region of the volume sees through its own part of. */
#include "aberration/steps.h"

/* Finds where the rays cross the sheet. Returns the phases that were undone on them. */
static float *cross(ulm_fitter *f, const ulm_aperture *apertures, const ulm_wavefronts *from,
                    const ulm_delay_sheet *sheet) {
    const ulm_acquisition *a = apertures->acquisition;
    const size_t n_apertures = f->n_apertures;
    const ulm_screen *screen = from->screen;
    float *undone = g_new0(float, f->wavefronts * f->elements);
    f->row = (size_t)sheet->size[ULM_X];
    f->crossings = g_new0(ulm_crossing, f->wavefronts * f->elements);
    for (size_t w = 0; w < f->wavefronts; w++) {
        const ulm_aperture *p = &apertures[w % n_apertures];
        const double *at_m =
            g_array_index(from->bubbles, ulm_point, ulm_bubble_of(f, w)).position_m;
        for (size_t i = 0; i < p->count; i++) {
            double way_m[3];
            ulm_way_from(a, p->elements[i], at_m, way_m);
            const double delay_s = ulm_has_sheet(screen)
                                       ? ulm_sheet_delay(&screen->sheet, at_m, way_m)
                                       : screen->elements[p->elements[i]].delay_s;
            f->crossings[w * f->elements + i] = ulm_sheet_crossing(sheet, at_m, way_m);
            undone[w * f->elements + i] = (float)(-2 * M_PI * a->center_frequency_hz * delay_s);
        }
    }
    return undone;
}

/* Where the sheet is worst, bubbles are faintest. They must count as much as the others. */
static void even_out(const ulm_fitter *f) {
    for (ulm_ray *rays = f->rays; rays < f->rays + f->wavefronts * f->elements;
         rays += f->elements) {
        float power = 1e-20F;
        for (size_t i = 0; i < f->elements; i++)
            power += ulm_power(rays[i].echo) / (float)f->elements;
        for (size_t i = 0; i < f->elements; i++)
            rays[i].echo /= sqrtf(power);
    }
}

/* Puts the undone phases back, and starts the sheet as the nearest thing to them. */
static void take_over(ulm_fitter *f, float *undone) {
    g_autofree double *left = g_new0(double, f->nodes->count + 1);
    for (size_t w = 0; w < f->wavefronts; w++) {
        ulm_ray *rays = f->rays + w * f->elements;
        float *radians = undone + w * f->elements;
        ulm_remove_own(rays, f->elements, radians);
        if (w < f->taught)
            ulm_add_misses(f, w, radians, left);
        for (size_t i = 0; i < f->elements; i++)
            rays[i].echo *= ulm_unturn(-radians[i]);
    }
    ulm_step_towards(f, left, true);
}

/* A sheet's curvature is hard to tell from a wrong sound speed, which would not be undone. So in
 * the end the sheet takes it all. */
static void absorb_bulge(ulm_fitter *f) {
    g_autofree double *step = g_new0(double, f->nodes->count + 1);
    step[f->nodes->count] = -f->phases[f->nodes->count];
    ulm_advance_fit(f, step);
    f->holds_bulge = true;
    for (int i = 0; i < 3; i++)
        ulm_step_by_bubbles(f, true);
}

ulm_focus ulm_fit_sheet(const ulm_aperture *apertures, const ulm_wavefronts *from,
                        ulm_delay_sheet *sheet) {
    const ulm_acquisition *a = apertures->acquisition;
    g_auto(ulm_aperture) nodes = ulm_aperture_of_sheet(sheet);
    g_auto(ulm_fitter) f = ulm_fitter_new(&nodes, apertures, (size_t)ulm_apertures(a), from);
    g_autofree float *undone = cross(&f, apertures, from, sheet);
    even_out(&f);
    const double before = ulm_settle_fit(&f);
    take_over(&f, undone);
    for (int i = 0; i < 3; i++)
        ulm_step_by_slopes(&f);
    for (int i = 0; i < 4; i++) {
        ulm_step_by_bubbles(&f, true);
        if (i > 0 && ulm_gain_over(&f, before) < ULM_HOPELESS_DB)
            return (ulm_focus){0};
    }
    const double gain_db = ulm_gain_over(&f, before);
    f.taught = f.wavefronts;
    const ulm_focus focus = ulm_finish_fit(&f, a, gain_db);
    absorb_bulge(&f);
    ulm_finish_fit(&f, a, gain_db);
    for (size_t i = 0; i < nodes.count; i++)
        sheet->delays_s[i] = -f.phases[i] / (2 * M_PI * a->center_frequency_hz);
    return focus;
}
