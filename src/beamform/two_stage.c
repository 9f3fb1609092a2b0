/* The two-stage sum for row-column probes. Alongside a line, the way back to it does not depend on
 * the position along it. So the lines are summed once per position across them, for the few sending
 * times that the row spans, and every voxel of the row is interpolated from those sums. It is exact
 * but for that interpolation. Past the lines' ends, plain delay-and-sum takes over. */
#include "base/memory.h"
#include "beamform/two_stage_plan.h"

#include <string.h>

typedef struct {
    ulm_two_stage_plan plan;
    ulm_lanes *plane;       /* (component, y, x) */
    ulm_lanes *tile;        /* (component, voxel) */
    ulm_lanes *sums;        /* (span, sample, row) */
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

static ulm_cost cost(const ulm_beamform_job *job, const ulm_compounding *c) {
    const ulm_baseband baseband = ulm_baseband_for_sums(job, ULM_TWO_STAGE_SPARE);
    const double lines = ulm_mean_aperture(job),
                 area = (double)job->grid.size[0] * job->grid.size[1];
    double nanoseconds = 0;
    for (size_t s = 0; s < c->n_shots; s++) {
        const ulm_wave *wave = c->shots[s].wave;
        const int along = ulm_is_row_column(job->acquisition)
                              ? fabs(wave->direction[ULM_Y]) > fabs(wave->direction[ULM_X])
                              : ulm_line_half_length(job->acquisition, 0, ULM_Y) > 0;
        const ulm_half h = ulm_half_along(job, along);
        const double alongside = fabs(wave->direction[h.across]) < 1e-6 ? h.end - h.first : 0;
        nanoseconds +=
            area / job->grid.size[along] *
            (0.5 * lines * ulm_sums_per_row(job, wave, along, baseband.rate_hz) + alongside +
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
    ulm_two_stage_plan_init(&t->plan, job, c, 1);
    t->plane = ulm_buffer(c->components * (size_t)size[0] * (size_t)size[1], sizeof(ulm_lanes));
    t->tile = ulm_buffer(c->components * ULM_TILE_VOXELS, sizeof(ulm_lanes));
    t->sums = ulm_buffer(t->plan.sums_length * ULM_ROWS_AT_ONCE, sizeof(ulm_lanes));
    t->delays = g_new(ulm_line_delay, ULM_ROWS_AT_ONCE * job->acquisition->n_elements);
    t->aside = ULM_BUFFER(float, job->acquisition->n_elements + 16);
    t->below = ULM_BUFFER(float, job->acquisition->n_elements + 16);
    return t;
}

static void destroy(void *state) {
    two_stage *t = state;
    ulm_two_stage_plan_clear(&t->plan);
    g_free(t->plane);
    g_free(t->tile);
    g_free(t->sums);
    g_free(t->delays);
    g_free(t->aside);
    g_free(t->below);
    g_free(t);
}

static size_t plane_stride(const two_stage *t, int axis) {
    const int *size = t->plan.das.job.grid.size;
    return axis == ULM_X ? 1 : (size_t)size[ULM_X] * (axis == ULM_Y ? 1 : (size_t)size[ULM_Y]);
}

/* Delay-and-sum, for the voxels of a plane before `first` or from `end` on. */
static void sum_plainly(two_stage *t, const ulm_half *h, size_t shot, int z, int first, int end) {
    const int *size = t->plan.das.job.grid.size, per_row = size[h->along] - (end - first);
    const size_t components = t->plan.das.compounding->components;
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
        ulm_das_add_shot(&t->plan.das, voxels, shot, h->member, t->tile);
        for (size_t m = 0; m < components; m++)
            for (int v = 0; v < MIN(ULM_TILE_VOXELS, total - start); v++)
                t->plan.das.kernels->add_scaled(
                    t->tile + m * ULM_TILE_VOXELS + v, 1, 1,
                    t->plane + m * plane_stride(t, ULM_Z) +
                        (size_t)(voxels[v][ULM_Y] * size[ULM_X] + voxels[v][ULM_X]));
    }
}

/* The ways back from a row to the lines of its aperture; returns how many. */
static size_t find_delays(const two_stage *t, const ulm_half *h, int row, int z,
                          ulm_line_delay *delays) {
    const ulm_das *d = &t->plan.das;
    const ulm_das_setup setup = ulm_das_setup_of(d);
    const float across = ulm_das_position(d, h->across, row);
    const float depth = ulm_das_position(d, ULM_Z, z);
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

static void sum_rows(two_stage *t, const ulm_half *h, int first_row, int z) {
    const ulm_das *d = &t->plan.das;
    const ulm_compounding *c = d->compounding;
    const size_t channels = d->job.acquisition->n_elements, length = (size_t)(h->end - h->first);
    const size_t rows = (size_t)MIN(ULM_ROWS_AT_ONCE, d->job.grid.size[h->across] - first_row);
    size_t n_delays[ULM_ROWS_AT_ONCE];
    for (size_t r = 0; r < rows; r++)
        n_delays[r] = find_delays(t, h, first_row + (int)r, z, t->delays + r * channels);
    for (guint i = 0; i < t->plan.spans->len; i++) {
        const ulm_span *s = &g_array_index(t->plan.spans, ulm_span, i);
        const ulm_lanes *samples = d->samples + s->shot * channels * d->baseband.count;
        for (size_t r = 0; r < rows; r++)
            d->kernels->sum_lines(samples, s->first_sample, t->delays + r * channels, n_delays[r],
                                  s->count, t->sums + s->place * ULM_ROWS_AT_ONCE + r);
    }
    const size_t along = plane_stride(t, h->along), across = plane_stride(t, h->across);
    for (size_t m = 0; m < c->components; m++)
        for (size_t v = 0; v < length && t->plan.n_terms[m] > 0; v++)
            d->kernels->add_row_terms(
                t->sums, t->plan.terms + (m * length + v) * c->n_shots, t->plan.n_terms[m], rows,
                t->plane + m * plane_stride(t, ULM_Z) + ((size_t)h->first + v) * along +
                    (size_t)first_row * across,
                across);
}

static void form(void *state, const ulm_volumes *targets, size_t n_targets) {
    two_stage *t = state;
    const int *size = t->plan.das.job.grid.size;
    const size_t components = t->plan.das.compounding->components;
    for (int z = 0; z < size[ULM_Z]; z++) {
        memset(t->plane, 0, components * plane_stride(t, ULM_Z) * sizeof *t->plane);
        for (const ulm_half *h = t->plan.halves; h < t->plan.halves + 2; h++) {
            for (size_t shot = 0; shot < t->plan.das.compounding->n_shots; shot++) {
                const ulm_route route = ulm_route_of(&t->plan, h, shot);
                if (route.heard)
                    sum_plainly(t, h, shot, z, route.first, route.end);
            }
            ulm_plan_plane(&t->plan, h, z);
            for (int row = 0; row < size[h->across] && t->plan.spans->len > 0;
                 row += ULM_ROWS_AT_ONCE)
                sum_rows(t, h, row, z);
        }
        for (size_t m = 0; m < components; m++)
            for (int y = 0; y < size[ULM_Y]; y++)
                ulm_store_row(t->plan.das.kernels,
                              t->plane + m * plane_stride(t, ULM_Z) +
                                  (size_t)y * plane_stride(t, ULM_Y),
                              (ulm_row_place){y, z, 0, m}, targets, n_targets);
    }
}

const ulm_beamform_method ulm_two_stage_method = {1,       obstacle,     cost, create,
                                                  destroy, ulm_das_take, form};
