/* Delay-and-sum: any element positions and any wave, a small tile of voxels at a time. */
#include "base/memory.h"
#include "beamform/baseband.h"

#include <string.h>

enum { BATCH_GROUPS = 5 };

typedef struct {
    ulm_beamform_job job;
    const ulm_kernels *kernels;
    ulm_baseband baseband;
    ulm_banded to_baseband;
    double samples_per_m;
    ulm_box tile;           /* the shape of one; ULM_TILE_VOXELS in all */
    ulm_lanes *samples;     /* (wave, channel, sample, group) */
    bool *heard;            /* (wave, channel) */
    ulm_receiver *elements; /* without samples */
    ulm_receiver *near;     /* scratch */
    ulm_lanes *sums;        /* (tile along x, voxel, group) */
    ulm_lanes *row;
} das;

static size_t trace_count(const ulm_beamform_job *job) {
    return job->acquisition->n_waves * job->acquisition->n_elements;
}

static double bytes(const ulm_beamform_job *job) {
    const double samples = (double)trace_count(job) * (double)ulm_baseband_for(job, 0).count;
    return (samples + ULM_TILE_VOXELS * job->grid.size[ULM_X]) * BATCH_GROUPS * sizeof(ulm_lanes);
}

static ulm_box tile_shape(const ulm_grid *grid) {
    ulm_box tile = {.size = {1, 1, 1}};
    for (int turn = 0; ulm_box_voxels(tile) < ULM_TILE_VOXELS; turn++)
        if (tile.size[turn % 3] < grid->size[turn % 3] || turn > 3 * ULM_TILE_VOXELS)
            tile.size[turn % 3] *= 2;
    return tile;
}

static void *create(const ulm_beamform_job *job) {
    const ulm_acquisition *a = job->acquisition;
    das *d = g_new0(das, 1);
    d->job = *job;
    d->kernels = ulm_best_kernels();
    d->baseband = ulm_baseband_for(job, 0);
    d->to_baseband = ulm_baseband_matrix(job, &d->baseband);
    d->samples_per_m = d->baseband.rate_hz / a->sound_speed_m_s;
    d->tile = tile_shape(&job->grid);
    d->samples = ULM_BUFFER(ulm_lanes, trace_count(job) * d->baseband.count * BATCH_GROUPS);
    d->heard = g_new0(bool, trace_count(job));
    d->elements = g_new0(ulm_receiver, a->n_elements);
    d->near = g_new0(ulm_receiver, a->n_elements);
    const size_t tiles = ulm_divide_up((size_t)job->grid.size[ULM_X], (size_t)d->tile.size[ULM_X]);
    d->sums = ULM_BUFFER(ulm_lanes, tiles * ULM_TILE_VOXELS * BATCH_GROUPS);
    d->row = ULM_BUFFER(ulm_lanes, tiles * (size_t)d->tile.size[ULM_X]);
    for (size_t e = 0; e < a->n_elements; e++) {
        ULM_EACH_AXIS (k)
            d->elements[e].position[k] = (float)(a->elements[e].position_m[k] * d->samples_per_m);
        for (int k = ULM_X; k <= ULM_Y; k++)
            d->elements[e].half_length[k] =
                (float)(ulm_line_half_length(a, e, k) * d->samples_per_m);
    }
    return d;
}

static void destroy(void *state) {
    das *d = state;
    ulm_banded_clear(&d->to_baseband);
    g_free(d->samples);
    g_free(d->heard);
    g_free(d->elements);
    g_free(d->near);
    g_free(d->sums);
    g_free(d->row);
    g_free(d);
}

static void take(void *state, ulm_trace trace, const ulm_lanes *samples) {
    das *d = state;
    const size_t index = trace.wave * d->job.acquisition->n_elements + trace.channel;
    ulm_lanes *first = d->samples + index * d->baseband.count * trace.groups + trace.group;
    d->heard[index] = samples || (trace.group > 0 && d->heard[index]);
    if (samples)
        d->kernels->apply_banded(&d->to_baseband, samples, first, trace.groups);
    for (size_t s = 0; !samples && s < d->baseband.count; s++)
        first[s * trace.groups] = (ulm_lanes){0};
}

/* The receivers whose aperture holds any voxel of the tile. */
static size_t find_near(das *d, const ulm_tile *tile, size_t wave, size_t groups) {
    const size_t channels = d->job.acquisition->n_elements, last = ULM_TILE_VOXELS - 1;
    size_t count = 0;
    for (size_t e = 0; e < channels; e++) {
        const ulm_receiver *r = &d->elements[e];
        float aside = 0;
        for (int k = ULM_X; k <= ULM_Y; k++) {
            const float gap = MAX(tile->position[k][0] - r->position[k],
                                  r->position[k] - tile->position[k][last]);
            aside = MAX(aside, gap - r->half_length[k]);
        }
        const float depth = tile->position[ULM_Z][last] - r->position[ULM_Z];
        if (!d->heard[wave * channels + e] || 2 * (float)d->job.options.f_number * aside > depth)
            continue;
        d->near[count] = *r;
        d->near[count++].samples = d->samples + (wave * channels + e) * d->baseband.count * groups;
    }
    return count;
}

static void sum_tile(das *d, ulm_box box, size_t groups, ulm_lanes *sums) {
    const ulm_acquisition *a = d->job.acquisition;
    const ulm_das_setup setup = {
        (float)d->job.options.f_number, ulm_window_taper(d->job.options.window),
        (float)(d->baseband.carrier_hz / d->baseband.rate_hz), (int)d->baseband.count, groups};
    double points_m[ULM_TILE_VOXELS][3];
    ulm_tile tile;
    for (int v = 0; v < ULM_TILE_VOXELS; v++)
        for (int k = 0, rest = v; k < 3; rest /= box.size[k++]) {
            points_m[v][k] = ulm_grid_at(&d->job.grid, k, box.low[k] + rest % box.size[k]);
            tile.position[k][v] = (float)(points_m[v][k] * d->samples_per_m);
        }
    memset(sums, 0, ULM_TILE_VOXELS * groups * sizeof *sums);
    for (size_t w = 0; w < a->n_waves; w++) {
        for (int v = 0; v < ULM_TILE_VOXELS; v++)
            tile.sent[v] =
                (float)((ulm_wave_arrival(&a->waves[w], points_m[v]) - d->baseband.first_s) *
                        d->baseband.rate_hz);
        d->kernels->delay_and_sum(&setup, &tile, d->near, find_near(d, &tile, w, groups), sums);
    }
}

/* `strip` is a line of tiles along x, now in d->sums. */
static void store_strip(das *d, ulm_box strip, size_t groups, const ulm_volumes *target) {
    const ulm_box part = ulm_box_overlap(strip, target->box);
    const int width = d->tile.size[ULM_X];
    ULM_EACH_ROW (part, y, z)
        for (size_t g = 0; g < groups; g++) {
            for (int x = part.low[ULM_X]; x < part.low[ULM_X] + part.size[ULM_X]; x++) {
                const size_t voxel =
                    ulm_box_index(d->tile, x % width, y - strip.low[ULM_Y], z - strip.low[ULM_Z]);
                d->row[x] = d->sums[((size_t)(x / width) * ULM_TILE_VOXELS + voxel) * groups + g];
            }
            ulm_store_row(d->kernels, d->row, 1, y, z, g, 0, target);
        }
}

static void form(void *state, const ulm_volumes *targets, size_t n_targets) {
    das *d = state;
    const int *size = d->job.grid.size, *step = d->tile.size;
    const size_t groups = ulm_divide_up(targets->frames, ULM_LANE_FRAMES);
    for (int z = 0; z < size[ULM_Z]; z += step[ULM_Z])
        for (int y = 0; y < size[ULM_Y]; y += step[ULM_Y]) {
            for (int x = 0; x < size[ULM_X]; x += step[ULM_X])
                sum_tile(d, (ulm_box){{x, y, z}, {step[0], step[1], step[2]}}, groups,
                         d->sums + (size_t)(x / step[ULM_X]) * ULM_TILE_VOXELS * groups);
            const ulm_box strip = {{0, y, z}, {size[ULM_X], step[ULM_Y], step[ULM_Z]}};
            for (size_t t = 0; t < n_targets; t++)
                store_strip(d, strip, groups, &targets[t]);
        }
}

const ulm_beamform_method ulm_das_method = {BATCH_GROUPS, bytes, create, destroy, take, form};
