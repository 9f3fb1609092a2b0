#include "beamform/two_stage_plan.h"

#include "base/points.h"
#include "base/predictor.h"

enum { PHASES = ULM_ROW_PHASES, TAPS = ULM_ROW_TAPS };

ulm_half ulm_half_along(const ulm_beamform_job *job, int along) {
    const ulm_acquisition *a = job->acquisition;
    const ulm_grid *grid = &job->grid;
    double first = 0, end = grid->size[along];
    ulm_half h = {along, 1 - along, g_new0(bool, a->n_elements)};
    for (size_t e = 0; e < a->n_elements; e++) {
        const double middle_m = a->elements[e].position_m[along] - grid->origin_m[along];
        const double half_length_m = ulm_line_half_length(a, e, along);
        h.member[e] = half_length_m > 0;
        if (h.member[e]) {
            first = fmax(first, ceil((middle_m - half_length_m) / grid->step_m[along] - 1e-3));
            end = fmin(end, floor((middle_m + half_length_m) / grid->step_m[along] + 1e-3) + 1);
        }
    }
    h.first = first < end ? (int)first : 0;
    h.end = first < end ? (int)end : 0;
    return h;
}

double ulm_sums_per_row(const ulm_beamform_job *job, const ulm_wave *wave, int along,
                        double rate_hz) {
    const double length_m = (job->grid.size[along] - 1) * job->grid.step_m[along];
    return TAPS + 1 + length_m * fabs(wave->direction[along]) / wave->sound_speed_m_s * rate_hz;
}

void ulm_two_stage_plan_init(ulm_two_stage_plan *t, const ulm_beamform_job *job,
                             const ulm_compounding *c, size_t most_groups) {
    const int *size = job->grid.size;
    t->sums_length = 0;
    t->das = ulm_das_new(job, c, ulm_baseband_for_sums(job, ULM_TWO_STAGE_SPARE), most_groups);
    for (int k = ULM_X; k <= ULM_Y; k++) {
        t->halves[k] = ulm_half_along(job, k);
        for (size_t s = 0; s < c->n_shots; s++)
            t->sums_length +=
                (size_t)ulm_sums_per_row(job, c->shots[s].wave, k, t->das.baseband.rate_hz) + 1;
    }
    /* The best weights for a spectrum like the echo's. */
    const double spread = 0.42 * ulm_half_band(job) / t->das.baseband.rate_hz;
    for (int phase = 0; phase <= PHASES; phase++) {
        double weights[TAPS];
        ulm_predictor(TAPS, TAPS / 2.0 - 1 + (double)phase / PHASES, spread, 1e-6, weights);
        for (int i = 0; i < TAPS; i++)
            t->weights[phase][i] = (float)weights[i];
    }
    t->spans = ULM_ARRAY(ulm_span);
    t->terms = g_new(ulm_row_term, c->components * (size_t)MAX(size[0], size[1]) * c->n_shots);
    t->n_terms = g_new(size_t, c->components);
}

void ulm_two_stage_plan_clear(ulm_two_stage_plan *t) {
    ulm_das_clear(&t->das);
    g_free(t->halves[0].member);
    g_free(t->halves[1].member);
    g_array_unref(t->spans);
    g_free(t->terms);
    g_free(t->n_terms);
}

ulm_route ulm_route_of(const ulm_two_stage_plan *t, const ulm_half *h, size_t shot) {
    const size_t channels = t->das.job.acquisition->n_elements;
    const double *direction = t->das.compounding->shots[shot].wave->direction;
    ulm_route route = {false};
    for (size_t e = 0; e < channels; e++)
        route.heard |= h->member[e] && t->das.heard[shot * channels + e];
    if (route.heard && fabs(direction[h->across]) < 1e-6) {
        route.first = h->first;
        route.end = h->end;
    }
    return route;
}

static double sending_time(const ulm_two_stage_plan *t, const ulm_half *h, size_t shot, int along,
                           int z) {
    double point_m[3] = {0, 0, ulm_grid_at(&t->das.job.grid, ULM_Z, z)};
    point_m[h->along] = ulm_grid_at(&t->das.job.grid, h->along, along);
    return ulm_sample_at(&t->das.baseband,
                         ulm_wave_arrival(t->das.compounding->shots[shot].wave, point_m));
}

static void find_spans(ulm_two_stage_plan *t, const ulm_half *h, int z) {
    g_array_set_size(t->spans, 0);
    for (size_t shot = 0, place = 0; shot < t->das.compounding->n_shots; shot++) {
        if (ulm_route_of(t, h, shot).end == 0)
            continue;
        const int one = (int)floor(sending_time(t, h, shot, h->first, z));
        const int other = (int)floor(sending_time(t, h, shot, h->end - 1, z));
        const ulm_span s = {shot, (size_t)abs(one - other) + TAPS, place,
                            MIN(one, other) - (TAPS / 2 - 1)};
        g_array_append_val(t->spans, s);
        place += s.count;
    }
}

static void find_terms(ulm_two_stage_plan *t, const ulm_half *h, int z) {
    const ulm_compounding *c = t->das.compounding;
    const double cycles_per_sample = t->das.baseband.carrier_hz / t->das.baseband.rate_hz;
    const size_t length = (size_t)(h->end - h->first);
    memset(t->n_terms, 0, c->components * sizeof *t->n_terms);
    for (guint i = 0; i < t->spans->len; i++) {
        const ulm_span *s = &g_array_index(t->spans, ulm_span, i);
        const double start = sending_time(t, h, s->shot, h->first, z);
        const double step = sending_time(t, h, s->shot, h->first + 1, z) - start;
        const double complex turn = ulm_turn(step * cycles_per_sample);
        for (size_t m = 0; m < c->components; m++) {
            double complex rotation =
                c->mix[m * c->n_shots + s->shot] * ulm_turn(start * cycles_per_sample);
            if (rotation == 0)
                continue;
            ulm_row_term *term = t->terms + m * length * c->n_shots + t->n_terms[m]++;
            for (size_t v = 0; v < length; v++, term += c->n_shots, rotation *= turn) {
                const double late = start + (double)v * step - s->first_sample - (TAPS / 2.0 - 1);
                const size_t first = MIN((size_t)fmax(late, 0), s->count - TAPS);
                term->first = (uint32_t)((s->place + first) * ULM_ROWS_AT_ONCE);
                term->cosine = (float)creal(rotation);
                term->sine = (float)cimag(rotation);
                memcpy(term->weights, t->weights[(int)((late - (double)first) * PHASES + 0.5)],
                       sizeof term->weights);
            }
        }
    }
}

void ulm_plan_plane(ulm_two_stage_plan *t, const ulm_half *h, int z) {
    find_spans(t, h, z);
    find_terms(t, h, z);
}
