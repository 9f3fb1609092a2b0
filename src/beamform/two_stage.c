/* The two-stage sum for row-column probes. Alongside a line, the way back to it does not depend on
 * the position along it. So the lines are summed once per position across them, for the few sending
 * times that the row spans, and every voxel of the row is interpolated from those sums. It is exact
 * but for that interpolation. Past the lines' ends, plain delay-and-sum takes over. */
#include "base/memory.h"
#include "base/points.h"
#include "base/predictor.h"
#include "beamform/das.h"

#include <string.h>

enum { PHASES = 256, TAPS = ULM_ROW_TAPS, SPARE_SAMPLES = TAPS + 2 };

/* The lines that run along one axis. */
typedef struct {
    int along, across;
    bool *member;   /* per channel */
    int first, end; /* the voxels alongside all of them */
} half;

/* A shot's sums for one row: `count` of them, the first for the sending time `first_sample`. */
typedef struct {
    size_t shot, count, place;
    int first_sample;
} span;

typedef struct {
    ulm_das das;
    half halves[2];
    float weights[PHASES + 1][TAPS];
    ulm_lanes *plane; /* (component, y, x) */
    ulm_lanes *tile;  /* (component, voxel) */
    ulm_lanes *sums;  /* (span, sample, row) */
    size_t sums_length;
    GArray *spans;
    ulm_row_term *terms;    /* (component, voxel along, span) */
    size_t *n_terms;        /* per component */
    ulm_line_delay *delays; /* (row, channel) */
    float *aside, *below;   /* scratch, per line */
} two_stage;

static const char *obstacle(const ulm_beamform_job *job) {
    const ulm_acquisition *a = job->acquisition;
    for (size_t e = 0; e < a->n_elements; e++)
        if (ulm_line_half_length(a, e, ULM_X) + ulm_line_half_length(a, e, ULM_Y) == 0)
            return "its probe is not made of long lines";
    return ulm_has_only_plane_waves(a) ? NULL : "not all its waves are plane";
}

static half half_along(const ulm_beamform_job *job, int along) {
    const ulm_acquisition *a = job->acquisition;
    const ulm_grid *grid = &job->grid;
    double first = 0, end = grid->size[along];
    half h = {along, 1 - along, g_new0(bool, a->n_elements)};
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

static double sums_per_row(const ulm_beamform_job *job, const ulm_wave *wave, int along,
                           double rate_hz) {
    const double length_m = (job->grid.size[along] - 1) * job->grid.step_m[along];
    return TAPS + 1 + length_m * fabs(wave->direction[along]) / wave->sound_speed_m_s * rate_hz;
}

static ulm_cost cost(const ulm_beamform_job *job, const ulm_compounding *c) {
    const ulm_baseband baseband = ulm_baseband_for_sums(job, SPARE_SAMPLES);
    const double lines = ulm_mean_aperture(job),
                 area = (double)job->grid.size[0] * job->grid.size[1];
    double nanoseconds = 0;
    for (size_t s = 0; s < c->n_shots; s++) {
        const ulm_wave *wave = c->shots[s].wave;
        const int along = ulm_is_row_column(job->acquisition)
                              ? fabs(wave->direction[ULM_Y]) > fabs(wave->direction[ULM_X])
                              : ulm_line_half_length(job->acquisition, 0, ULM_Y) > 0;
        const half h = half_along(job, along);
        const double alongside = fabs(wave->direction[h.across]) < 1e-6 ? h.end - h.first : 0;
        nanoseconds += area / job->grid.size[along] *
                       (0.5 * lines * sums_per_row(job, wave, along, baseband.rate_hz) + alongside +
                        2 * ULM_DAS_NANOSECONDS * lines * (job->grid.size[along] - alongside));
        g_free(h.member);
    }
    return (ulm_cost){nanoseconds * job->grid.size[ULM_Z],
                      ulm_das_sample_bytes(job, c->n_shots, baseband) +
                          area * (double)(c->components * sizeof(ulm_lanes))};
}

static void *create(const ulm_beamform_job *job, const ulm_compounding *c) {

    const int *size = job->grid.size;
    two_stage *t = g_new0(two_stage, 1);
    t->das = ulm_das_new(job, c, ulm_baseband_for_sums(job, SPARE_SAMPLES), 1);
    for (int k = ULM_X; k <= ULM_Y; k++) {
        t->halves[k] = half_along(job, k);
        for (size_t s = 0; s < c->n_shots; s++)
            t->sums_length +=
                (size_t)sums_per_row(job, c->shots[s].wave, k, t->das.baseband.rate_hz) + 1;
    }
    /* The best weights for a spectrum like the echo's. */
    const double spread = 0.42 * ulm_half_band(job) / t->das.baseband.rate_hz;
    for (int phase = 0; phase <= PHASES; phase++) {
        double weights[TAPS];
        ulm_predictor(TAPS, TAPS / 2.0 - 1 + (double)phase / PHASES, spread, 1e-6, weights);
        for (int i = 0; i < TAPS; i++)
            t->weights[phase][i] = (float)weights[i];
    }
    t->plane = ulm_buffer(c->components * (size_t)size[0] * (size_t)size[1], sizeof(ulm_lanes));
    t->tile = ulm_buffer(c->components * ULM_TILE_VOXELS, sizeof(ulm_lanes));
    t->sums = ulm_buffer(t->sums_length * ULM_ROWS_AT_ONCE, sizeof(ulm_lanes));
    t->spans = ULM_ARRAY(span);
    t->terms = g_new(ulm_row_term, c->components * (size_t)MAX(size[0], size[1]) * c->n_shots);
    t->n_terms = g_new(size_t, c->components);
    t->delays = g_new(ulm_line_delay, ULM_ROWS_AT_ONCE * job->acquisition->n_elements);
    t->aside = ULM_BUFFER(float, job->acquisition->n_elements + 16);
    t->below = ULM_BUFFER(float, job->acquisition->n_elements + 16);
    return t;
}

static void destroy(void *state) {
    two_stage *t = state;
    ulm_das_clear(&t->das);
    g_free(t->halves[0].member);
    g_free(t->halves[1].member);
    g_free(t->plane);
    g_free(t->tile);
    g_free(t->sums);
    g_array_unref(t->spans);
    g_free(t->terms);
    g_free(t->n_terms);
    g_free(t->delays);
    g_free(t->aside);
    g_free(t->below);
    g_free(t);
}

static size_t plane_stride(const two_stage *t, int axis) {
    const int *size = t->das.job.grid.size;
    return axis == ULM_X ? 1 : (size_t)size[ULM_X] * (axis == ULM_Y ? 1 : (size_t)size[ULM_Y]);
}

/* Delay-and-sum, for the voxels of a plane before `first` or from `end` on. */
static void sum_plainly(two_stage *t, const half *h, size_t shot, int z, int first, int end) {
    const int *size = t->das.job.grid.size, per_row = size[h->along] - (end - first);
    const size_t components = t->das.compounding->components;
    for (int start = 0, total = per_row * size[h->across]; start < total;
         start += ULM_TILE_VOXELS) {
        int voxels[ULM_TILE_VOXELS][3];
        for (int v = 0; v < ULM_TILE_VOXELS; v++) {
            const int index = MIN(start + v, total - 1), place = index % per_row;
            voxels[v][h->along] = place < first ? place : place + end - first;
            voxels[v][h->across] = index / per_row;
            voxels[v][ULM_Z] = z;
        }
        memset(t->tile, 0, components * ULM_TILE_VOXELS * sizeof *t->tile);
        ulm_das_add_shot(&t->das, voxels, shot, h->member, t->tile);
        for (size_t m = 0; m < components; m++)
            for (int v = 0; v < MIN(ULM_TILE_VOXELS, total - start); v++)
                t->das.kernels->add_scaled(
                    t->tile + m * ULM_TILE_VOXELS + v, 1, 1,
                    t->plane + m * plane_stride(t, ULM_Z) +
                        (size_t)(voxels[v][ULM_Y] * size[ULM_X] + voxels[v][ULM_X]));
    }
}

static double sending_time(const two_stage *t, const half *h, size_t shot, int along, int z) {
    double point_m[3] = {0, 0, ulm_grid_at(&t->das.job.grid, ULM_Z, z)};
    point_m[h->along] = ulm_grid_at(&t->das.job.grid, h->along, along);
    return ulm_sample_at(&t->das.baseband,
                         ulm_wave_arrival(t->das.compounding->shots[shot].wave, point_m));
}

/* Sorts the shots that this half heard: lists the spans of those it can take in two stages, and
 * sums the rest at once. */
static void find_spans(two_stage *t, const half *h, int z) {
    const ulm_compounding *c = t->das.compounding;
    const size_t channels = t->das.job.acquisition->n_elements;
    g_array_set_size(t->spans, 0);
    for (size_t shot = 0, place = 0; shot < c->n_shots; shot++) {
        bool heard = false;
        for (size_t e = 0; e < channels; e++)
            heard |= h->member[e] && t->das.heard[shot * channels + e];
        const bool separable =
            h->first < h->end && fabs(c->shots[shot].wave->direction[h->across]) < 1e-6;
        if (heard)
            sum_plainly(t, h, shot, z, separable ? h->first : 0, separable ? h->end : 0);
        if (!heard || !separable)
            continue;
        const int one = (int)floor(sending_time(t, h, shot, h->first, z));
        const int other = (int)floor(sending_time(t, h, shot, h->end - 1, z));
        const span s = {shot, (size_t)abs(one - other) + TAPS, place,
                        MIN(one, other) - (TAPS / 2 - 1)};
        g_array_append_val(t->spans, s);
        place += s.count;
    }
}

static void find_terms(two_stage *t, const half *h, int z) {
    const ulm_compounding *c = t->das.compounding;
    const double cycles_per_sample = t->das.baseband.carrier_hz / t->das.baseband.rate_hz;
    const size_t length = (size_t)(h->end - h->first);
    memset(t->n_terms, 0, c->components * sizeof *t->n_terms);
    for (guint i = 0; i < t->spans->len; i++) {
        const span *s = &g_array_index(t->spans, span, i);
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
                term->rotation = (float complex)rotation;
                memcpy(term->weights, t->weights[(int)((late - (double)first) * PHASES + 0.5)],
                       sizeof term->weights);
            }
        }
    }
}

/* The ways back from a row to the lines of its aperture; returns how many. */
static size_t find_delays(const two_stage *t, const half *h, int row, int z,
                          ulm_line_delay *delays) {
    const ulm_das *d = &t->das;
    const ulm_das_setup setup = ulm_das_setup_of(d);
    const float across = (float)(ulm_grid_at(&d->job.grid, h->across, row) * d->samples_per_m);
    const float depth = (float)(ulm_grid_at(&d->job.grid, ULM_Z, z) * d->samples_per_m);
    size_t count = 0;
    for (size_t e = 0; e < d->job.acquisition->n_elements; e++) {
        t->aside[count] = fabsf(across - d->elements[e].position[h->across]);
        t->below[count] = depth - d->elements[e].position[ULM_Z];
        delays[count].first = (int32_t)(e * d->baseband.count);
        count += h->member[e] && 2 * setup.f_number * t->aside[count] <= t->below[count];
    }
    d->kernels->delay_lines(&setup, t->aside, t->below, count, delays);
    return count;
}

static void sum_rows(two_stage *t, const half *h, int first_row, int z) {
    const ulm_das *d = &t->das;
    const ulm_compounding *c = d->compounding;
    const size_t channels = d->job.acquisition->n_elements, length = (size_t)(h->end - h->first);
    const size_t rows = (size_t)MIN(ULM_ROWS_AT_ONCE, d->job.grid.size[h->across] - first_row);
    size_t n_delays[ULM_ROWS_AT_ONCE];
    for (size_t r = 0; r < rows; r++)
        n_delays[r] = find_delays(t, h, first_row + (int)r, z, t->delays + r * channels);
    for (guint i = 0; i < t->spans->len; i++) {
        const span *s = &g_array_index(t->spans, span, i);
        const ulm_lanes *samples = d->samples + s->shot * channels * d->baseband.count;
        for (size_t r = 0; r < rows; r++)
            d->kernels->sum_lines(samples, s->first_sample, t->delays + r * channels, n_delays[r],
                                  s->count, t->sums + s->place * ULM_ROWS_AT_ONCE + r);
    }
    const size_t along = plane_stride(t, h->along), across = plane_stride(t, h->across);
    for (size_t m = 0; m < c->components; m++)
        for (size_t v = 0; v < length && t->n_terms[m] > 0; v++)
            d->kernels->add_row_terms(
                t->sums, t->terms + (m * length + v) * c->n_shots, t->n_terms[m], rows,
                t->plane + m * plane_stride(t, ULM_Z) + ((size_t)h->first + v) * along +
                    (size_t)first_row * across,
                across);
}

static void form(void *state, const ulm_volumes *targets, size_t n_targets) {
    two_stage *t = state;
    const int *size = t->das.job.grid.size;
    const size_t components = t->das.compounding->components;
    for (int z = 0; z < size[ULM_Z]; z++) {
        memset(t->plane, 0, components * plane_stride(t, ULM_Z) * sizeof *t->plane);
        for (const half *h = t->halves; h < t->halves + 2; h++) {
            find_spans(t, h, z);
            find_terms(t, h, z);
            for (int row = 0; row < size[h->across] && t->spans->len > 0; row += ULM_ROWS_AT_ONCE)
                sum_rows(t, h, row, z);
        }
        for (size_t m = 0; m < components; m++)
            for (int y = 0; y < size[ULM_Y]; y++)
                ulm_store_row(t->das.kernels,
                              t->plane + m * plane_stride(t, ULM_Z) +
                                  (size_t)y * plane_stride(t, ULM_Y),
                              (ulm_row_place){y, z, 0, m}, targets, n_targets);
    }
}

const ulm_beamform_method ulm_two_stage_method = {1,       obstacle,     cost, create,
                                                  destroy, ulm_das_take, form};
