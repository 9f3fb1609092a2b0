#include "beamform/fk_tables.h"

#include "base/memory.h"
#include "base/numeric.h"

static double leaving_time_s(const ulm_shot *shot, const ulm_element *element) {
    return ulm_wave_arrival(shot->wave, element->position_m);
}

static void make_channels(ulm_fk_tables *t, const ulm_beamform_job *job, const ulm_compounding *c,
                          const ulm_fk_plan *plan) {
    const ulm_acquisition *a = job->acquisition;
    const ulm_baseband *window = &plan->window;
    const size_t n = a->n_elements, traces = c->n_shots * n;
    double earliest_s = INFINITY, latest_s = -INFINITY;
    for (size_t i = 0; i < traces; i++) {
        earliest_s = fmin(earliest_s, leaving_time_s(&c->shots[i / n], &a->elements[i % n]));
        latest_s = fmax(latest_s, leaving_time_s(&c->shots[i / n], &a->elements[i % n]));
    }
    ulm_baseband longer = *window;
    longer.count += (size_t)((latest_s - earliest_s) * window->rate_hz) + 2;
    for (int q = 0; q < ULM_FK_FRACTIONS; q++) {
        longer.first_s = window->first_s + earliest_s + q / window->rate_hz / ULM_FK_FRACTIONS;
        t->resamplers[q] = ulm_baseband_matrix(job, &longer);
    }
    t->channels = g_new(ulm_fk_channel, traces);
    g_autofree size_t *last_shot = g_new0(size_t, plan->axes[0].sites * plan->axes[1].sites);
    for (size_t i = 0; i < traces; i++) {
        const double *position_m = a->elements[i % n].position_m;
        const double late =
            (leaving_time_s(&c->shots[i / n], &a->elements[i % n]) - earliest_s) * window->rate_hz;
        const size_t steps = (size_t)lround(late * ULM_FK_FRACTIONS),
                     whole = steps / ULM_FK_FRACTIONS;
        const ulm_banded *m = &t->resamplers[steps % ULM_FK_FRACTIONS];
        const double unrotated = late - (double)(steps % ULM_FK_FRACTIONS) / ULM_FK_FRACTIONS;
        const size_t site = ulm_fk_site(&plan->axes[0], position_m[0]) * plan->axes[1].sites +
                            ulm_fk_site(&plan->axes[1], position_m[1]);
        t->channels[i] = (ulm_fk_channel){
            {window->count, m->taps, m->first + whole, m->weights + whole * m->taps},
            (float complex)ulm_turn(unrotated * window->carrier_hz / window->rate_hz),
            site,
            last_shot[site] == i / n + 1,
            steps % ULM_FK_FRACTIONS};
        last_shot[site] = i / n + 1;
    }
}

/* The "exponential of a semicircle" (Barnett, Magland and af Klinteberg), over ULM_FK_TAPS bins. */
static double spreading(double bins, double oversampling) {
    const double sharpness = 0.97 * M_PI * ULM_FK_TAPS * (1 - 0.5 / oversampling);
    return exp(sharpness * (sqrt(fmax(1 - ulm_square(2 * bins / ULM_FK_TAPS), 0)) - 1));
}

static void make_interpolator(ulm_fk_tables *t, const ulm_fk_plan *plan) {
    enum { TERMS = ULM_FK_DEGREE + 1, POINTS = 64 };
    const size_t count = plan->window.count;
    const double oversampling = (double)plan->time_period / (double)count;
    for (int tap = 0; tap < ULM_FK_TAPS; tap++) { /* a polynomial in the fraction, less a half */
        double normal[TERMS * TERMS] = {0}, fit[TERMS] = {0};
        for (int p = 0; p < POINTS; p++) {
            const double at = (p + 0.5) / POINTS - 0.5;
            for (int i = 0; i < TERMS; i++) {
                fit[i] += pow(at, i) * spreading(at + (ULM_FK_TAPS - 1) / 2.0 - tap, oversampling);
                for (int j = 0; j <= i; j++)
                    normal[i * TERMS + j] += pow(at, i + j);
            }
        }
        ulm_cholesky(TERMS, normal);
        ulm_cholesky_solve(TERMS, normal, fit);
        for (int i = 0; i < TERMS; i++)
            t->setup.polynomials[tap][i] = (float)fit[i];
    }
    t->taper = g_new(float, count);
    for (size_t s = 0; s < count; s++) {
        const double time = ((double)s - floor((double)count / 2)) / (double)plan->time_period;
        double droop = 0;
        for (int p = 0; p < POINTS; p++) {
            const double bins = ((p + 0.5) / POINTS - 0.5) * ULM_FK_TAPS;
            droop +=
                spreading(bins, oversampling) * cos(2 * M_PI * bins * time) * ULM_FK_TAPS / POINTS;
        }
        const double from_end = (double)MIN(s + 1, count - s) / (ULM_FK_FADE + 1);
        t->taper[s] = (float)(ulm_square(sin(M_PI / 2 * fmin(from_end, 1))) / droop);
    }
}

double complex ulm_fk_harmonic(const ulm_fk_axis *axis, const ulm_grid *grid, int k, int harmonic,
                               size_t voxel) {
    const double offset_m = ((double)voxel - (grid->size[k] - 1) / 2.0) * grid->step_m[k];
    return ulm_turn(harmonic * ulm_fk_spacing(axis) * offset_m);
}

static ulm_harmonics make_harmonics(const ulm_fk_axis *axis, const ulm_grid *grid, int k) {
    const size_t outputs = (size_t)grid->size[k], terms = axis->harmonics + 1;
    const size_t half =
        ulm_divide_up(ulm_divide_up(outputs, 2), ULM_HARMONIC_BLOCK) * ULM_HARMONIC_BLOCK;
    float *table = g_new(float, 2 * half * terms);
    for (size_t i = 0; i < half; i++)
        for (size_t m = 0; m < terms; m++) {
            const double complex turn = ulm_fk_harmonic(axis, grid, k, -(int)m, i);
            float *pair = table + 2 * ((i / ULM_HARMONIC_BLOCK * terms + m) * ULM_HARMONIC_BLOCK +
                                       i % ULM_HARMONIC_BLOCK);
            pair[0] = (float)creal(turn) * (m ? 1 : 0.5F);
            pair[1] = (float)cimag(turn);
        }
    return (ulm_harmonics){axis->harmonics, outputs, table};
}

/* The kernel works in cycles per wavelength at the carrier. */
static void make_setup(ulm_fk_tables *t, const ulm_beamform_job *job, const ulm_compounding *c,
                       const ulm_fk_plan *plan) {
    const ulm_baseband *window = &plan->window;
    const double wavelength_m = ulm_wavelength(job->acquisition), step_m = job->grid.step_m[ULM_Z];
    const double half_band = ulm_half_band(job) / window->carrier_hz;
    const double middle = floor((double)window->count / 2) / window->rate_hz * window->carrier_hz;
    const double first = window->first_s * window->carrier_hz,
                 taper = ulm_window_taper(job->options.window);
    ulm_fk_setup *s = &t->setup;
    s->kz_step = (float)(wavelength_m / ((double)plan->depth_period * step_m));
    s->lowest = (float)(1 - half_band);
    s->highest = (float)(1 + half_band);
    s->bins_per_k = (float)((double)plan->time_period * window->carrier_hz / window->rate_hz);
    s->cycles_per_k = (float)-(first + middle);
    s->cycles_per_kz = (float)((job->grid.origin_m[ULM_Z] - plan->face_m) / wavelength_m);
    s->time_period = (int)plan->time_period;
    s->depth_period = (int)plan->depth_period;
    s->components = c->components;
    s->n_shots = c->n_shots;
    s->is_flat = plan->axes[0].sites == 1 || plan->axes[1].sites == 1;
    double gain = s->kz_step * window->carrier_hz / window->rate_hz;
    for (int k = ULM_X; k <= ULM_Y; k++) {
        const ulm_fk_axis *axis = &plan->axes[k];
        /* A tapered window is soft enough as it is. */
        const double soft = taper > 0 && job->options.f_number > 0 ? 0 : plan->soft_edge;
        s->edge[k] = (float)(fmin(axis->slope, 100) + soft);
        s->per_slope[k] = (float)(0.5 / (soft > 0 ? 2 * soft : taper * fmin(axis->slope, 100)));
        t->to_centre_m[k] =
            ulm_grid_at(&job->grid, k, (job->grid.size[k] - 1) / 2.0) - axis->origin_m;
        gain *= axis->sites > 1 ? wavelength_m * ulm_fk_spacing(axis) : 1;
    }
    t->cycles = fmod(middle, 1) + (s->is_flat ? 0.125 : 0.25);
    t->wavelength_m = wavelength_m;
    t->shots = g_new(ulm_fk_shot, c->n_shots);
    for (size_t i = 0; i < c->n_shots; i++) {
        const double *n = c->shots[i].wave->direction;
        t->shots[i] = (ulm_fk_shot){{(float)n[0], (float)n[1], (float)n[2]}, c->mix + i};
    }
    t->depth_gain = g_new(float, (size_t)job->grid.size[ULM_Z]);
    for (int z = 0; z < job->grid.size[ULM_Z]; z++) {
        const double depth = (ulm_grid_at(&job->grid, ULM_Z, z) - plan->face_m) / wavelength_m;
        t->depth_gain[z] = (float)(gain * (s->is_flat ? sqrt(depth) : depth));
    }
}

ulm_fk_tables ulm_fk_tables_new(const ulm_beamform_job *job, const ulm_compounding *compounding,
                                const ulm_fk_plan *plan) {
    ulm_fk_tables t = {0};
    make_channels(&t, job, compounding, plan);
    make_interpolator(&t, plan);
    make_setup(&t, job, compounding, plan);
    for (int k = ULM_X; k <= ULM_Y; k++)
        t.harmonics[k] = make_harmonics(&plan->axes[k], &job->grid, k);
    return t;
}

void ulm_fk_tables_clear(ulm_fk_tables *t) {
    for (int q = 0; q < ULM_FK_FRACTIONS; q++)
        ulm_banded_clear(&t->resamplers[q]);
    g_free(t->channels);
    g_free(t->taper);
    g_free(t->shots);
    g_free(t->harmonics[0].table);
    g_free(t->harmonics[1].table);
    g_free(t->depth_gain);
}

ulm_fk_column ulm_fk_column_at(const ulm_fk_tables *t, const ulm_fk_plan *plan, int kx, int ky) {
    const double per_m[2] = {kx * ulm_fk_spacing(&plan->axes[0]),
                             ky * ulm_fk_spacing(&plan->axes[1])};
    const double cycles = t->cycles + per_m[0] * t->to_centre_m[0] + per_m[1] * t->to_centre_m[1];
    return (ulm_fk_column){(float)(per_m[0] * t->wavelength_m), (float)(per_m[1] * t->wavelength_m),
                           (float)(cycles - (double)(long)cycles)};
}
