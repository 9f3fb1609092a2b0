/* Delay-and-sum: any element positions and any wave, a small tile of voxels at a time. */
#include "beamform/das.h"

#include "base/memory.h"

#include <string.h>

enum { BATCH_GROUPS = 5 };

ulm_das ulm_das_new(const ulm_beamform_job *job, const ulm_compounding *compounding,
                    ulm_baseband baseband, size_t most_groups) {
    const ulm_acquisition *a = job->acquisition;
    const size_t traces = compounding->n_shots * a->n_elements;
    ulm_das d = {.job = *job,
                 .compounding = compounding,
                 .kernels = ulm_best_kernels(),
                 .baseband = baseband,
                 .to_baseband = ulm_baseband_matrix(job, &baseband),
                 .samples_per_m = baseband.rate_hz / a->sound_speed_m_s,
                 .samples = ulm_buffer(traces * baseband.count * most_groups, sizeof(ulm_lanes)),
                 .most_groups = most_groups,
                 .heard = g_new0(bool, traces),
                 .elements = g_new0(ulm_receiver, a->n_elements),
                 .near = g_new0(ulm_receiver, a->n_elements),
                 .one_shot = ulm_buffer(ULM_TILE_VOXELS * most_groups, sizeof(ulm_lanes))};
    for (size_t e = 0; e < a->n_elements; e++) {
        ULM_EACH_AXIS (k)
            d.elements[e].position[k] = (float)(a->elements[e].position_m[k] * d.samples_per_m);
        for (int k = ULM_X; k <= ULM_Y; k++)
            d.elements[e].half_length[k] = (float)(ulm_line_half_length(a, e, k) * d.samples_per_m);
    }
    return d;
}

void ulm_das_clear(ulm_das *d) {
    ulm_banded_clear(&d->to_baseband);
    g_free(d->samples);
    g_free(d->heard);
    g_free(d->elements);
    g_free(d->near);
    g_free(d->one_shot);
}

void ulm_das_take(void *state, ulm_trace trace, const ulm_lanes *samples) {
    ulm_das *d = state;
    const size_t index = trace.shot * d->job.acquisition->n_elements + trace.channel;
    ulm_lanes *first = d->samples + index * d->baseband.count * trace.groups + trace.group;
    const bool stale = d->most_groups > 1 || d->heard[index]; /* else it is still 0 */
    d->groups = trace.groups;
    d->heard[index] = samples || (trace.group > 0 && d->heard[index]);
    if (samples)
        d->kernels->apply_banded(&d->to_baseband, samples, first, trace.groups);
    for (size_t s = 0; !samples && stale && s < d->baseband.count; s++)
        first[s * trace.groups] = (ulm_lanes){0};
}

float ulm_das_sent(const ulm_das *d, size_t shot, const int voxel[3]) {
    double point_m[3];
    ULM_EACH_AXIS (k)
        point_m[k] = ulm_grid_at(&d->job.grid, k, voxel[k]);
    const ulm_wave *wave = d->compounding->shots[shot].wave;
    const double late_s = d->job.sheet ? ulm_sheet_wave_delay(d->job.sheet, wave, point_m) : 0;
    return (float)ulm_sample_at(&d->baseband, ulm_wave_arrival(wave, point_m) + late_s);
}

size_t ulm_das_find_near(ulm_das *d, const ulm_tile *tile, size_t shot, const bool *channels) {
    float low[3], high[3];
    ULM_EACH_AXIS (k) {
        low[k] = high[k] = tile->position[k][0];
        for (int v = 1; v < ULM_TILE_VOXELS; v++) {
            low[k] = MIN(low[k], tile->position[k][v]);
            high[k] = MAX(high[k], tile->position[k][v]);
        }
    }
    size_t count = 0;
    for (size_t e = 0, n = d->job.acquisition->n_elements; e < n; e++) {
        const ulm_receiver *r = &d->elements[e];
        float aside = 0;
        for (int k = ULM_X; k <= ULM_Y; k++) {
            const float gap = MAX(low[k] - r->position[k], r->position[k] - high[k]);
            aside = MAX(aside, gap - r->half_length[k]);
        }
        if (!d->heard[shot * n + e] || (channels && !channels[e]) ||
            2 * (float)d->job.options.f_number * aside > high[ULM_Z] - r->position[ULM_Z])
            continue;
        d->near[count] = *r;
        d->near[count++].samples = d->samples + (shot * n + e) * d->baseband.count * d->groups;
    }
    return count;
}

ulm_tile ulm_das_tile(const ulm_das *d, int voxels[ULM_TILE_VOXELS][3], size_t shot) {
    ulm_tile tile;
    for (int v = 0; v < ULM_TILE_VOXELS; v++) {
        ULM_EACH_AXIS (k)
            tile.position[k][v] = ulm_das_position(d, k, voxels[v][k]);
        tile.sent[v] = ulm_das_sent(d, shot, voxels[v]);
    }
    return tile;
}

void ulm_das_add_shot(ulm_das *d, int voxels[ULM_TILE_VOXELS][3], size_t shot, const bool *channels,
                      ulm_lanes *sums) {
    const ulm_compounding *c = d->compounding;
    const size_t length = ULM_TILE_VOXELS * d->groups;
    const ulm_das_setup setup = ulm_das_setup_of(d);
    const ulm_tile tile = ulm_das_tile(d, voxels, shot);
    const size_t n_near = ulm_das_find_near(d, &tile, shot, channels);
    if (c->components == 1 && c->mix[shot] == 1) {
        d->kernels->delay_and_sum(&setup, &tile, d->near, n_near, sums);
        return;
    }
    memset(d->one_shot, 0, length * sizeof *sums);
    d->kernels->delay_and_sum(&setup, &tile, d->near, n_near, d->one_shot);
    for (size_t m = 0; m < c->components; m++)
        if (c->mix[m * c->n_shots + shot] != 0)
            d->kernels->add_scaled(d->one_shot, length, c->mix[m * c->n_shots + shot],
                                   sums + m * length);
}

double ulm_mean_aperture(const ulm_beamform_job *job) {
    enum { SPOTS = 4 };
    const ulm_acquisition *a = job->acquisition;
    double count = 0;
    for (int i = 0; i < SPOTS * SPOTS * SPOTS; i++) {
        double point_m[3];
        for (int k = 0, rest = i; k < 3; k++, rest /= SPOTS)
            point_m[k] =
                ulm_grid_at(&job->grid, k, (job->grid.size[k] - 1) * (rest % SPOTS + 0.5) / SPOTS);
        for (size_t e = 0; e < a->n_elements; e++) {
            double aside_m = 0;
            for (int k = ULM_X; k <= ULM_Y; k++)
                aside_m = fmax(aside_m, fabs(point_m[k] - a->elements[e].position_m[k]) -
                                            ulm_line_half_length(a, e, k));
            count += 2 * job->options.f_number * aside_m <= point_m[ULM_Z];
        }
    }
    return count / (SPOTS * SPOTS * SPOTS) / (ulm_is_row_column(a) ? 2 : 1);
}

/* The method: strips of tiles along x. */
typedef struct {
    ulm_das das;
    ulm_box tile;    /* the shape of one; ULM_TILE_VOXELS in all */
    ulm_lanes *sums; /* (tile along x, component, voxel, group) */
    ulm_lanes *row;
} tiled;

ulm_box ulm_das_tile_shape(const ulm_grid *grid) {
    ulm_box tile = {.size = {1, 1, 1}};
    for (int turn = 0; ulm_box_voxels(tile) < ULM_TILE_VOXELS; turn++)
        if (tile.size[turn % 3] < grid->size[turn % 3] || turn > 3 * ULM_TILE_VOXELS)
            tile.size[turn % 3] *= 2;
    return tile;
}

static size_t tiles_along_x(const ulm_grid *grid) {
    return ulm_divide_up((size_t)grid->size[ULM_X], (size_t)ulm_das_tile_shape(grid).size[ULM_X]);
}

static const char *obstacle(const ulm_beamform_job *job) {
    (void)job;
    return NULL;
}

static ulm_cost cost(const ulm_beamform_job *job, const ulm_compounding *c) {
    const double strip =
        (double)(tiles_along_x(&job->grid) * ULM_TILE_VOXELS * c->components * sizeof(ulm_lanes));
    const double pairs = (double)ulm_box_voxels(ulm_grid_box(&job->grid)) * ulm_mean_aperture(job);
    return (ulm_cost){
        ULM_DAS_NANOSECONDS * pairs * (double)c->n_shots,
        BATCH_GROUPS * (ulm_das_sample_bytes(job, c->n_shots, ulm_baseband_for_das(job)) + strip)};
}

static void *create(const ulm_beamform_job *job, const ulm_compounding *c) {
    const size_t voxels = tiles_along_x(&job->grid) * ULM_TILE_VOXELS;
    const size_t groups =
        job->most_frames ? ulm_divide_up(job->most_frames, ULM_LANE_FRAMES) : BATCH_GROUPS;
    const tiled t = {ulm_das_new(job, c, ulm_baseband_for_das(job), groups),
                     ulm_das_tile_shape(&job->grid),
                     ulm_buffer(voxels * c->components * groups, sizeof(ulm_lanes)),
                     ULM_BUFFER(ulm_lanes, voxels)};
    return g_memdup2(&t, sizeof t);
}

static void destroy(void *state) {
    tiled *t = state;
    ulm_das_clear(&t->das);
    g_free(t->sums);
    g_free(t->row);
    g_free(t);
}

static size_t tile_length(const tiled *t) {
    return t->das.compounding->components * ULM_TILE_VOXELS * t->das.groups;
}

/* A sheet's delays are as good as linear over a tile: they are matched at its faces' middles. */
static void cross_sheet(tiled *t, const int corner[3]) {
    ulm_das *d = &t->das;
    const ulm_grid *grid = &d->job.grid;
    double centre_m[3], half_m[3];
    ULM_EACH_AXIS (k) {
        half_m[k] = t->tile.size[k] * grid->step_m[k] / 2;
        centre_m[k] = ulm_grid_at(grid, k, corner[k] - 0.5) + half_m[k];
    }
    for (size_t e = 0; e < d->job.acquisition->n_elements; e++) {
        double late = 0;
        ULM_EACH_AXIS (k) {
            double faces[2], point_m[3], way_m[3];
            memcpy(point_m, centre_m, sizeof point_m);
            for (int side = 0; side < 2; side++) {
                point_m[k] = centre_m[k] + (side ? half_m[k] : -half_m[k]);
                ulm_way_from(d->job.acquisition, e, point_m, way_m);
                faces[side] = ulm_sheet_delay(d->job.sheet, point_m, way_m) * d->baseband.rate_hz;
            }
            const double per_m = (faces[1] - faces[0]) / (2 * half_m[k]);
            d->elements[e].slope[k] = (float)(per_m / d->samples_per_m);
            late += (faces[0] + faces[1]) / 6 - per_m * (half_m[k] - grid->step_m[k] / 2);
        }
        d->elements[e].late = (float)late;
    }
}

static void sum_tile(tiled *t, const int corner[3]) {
    ulm_lanes *sums = t->sums + (size_t)(corner[ULM_X] / t->tile.size[ULM_X]) * tile_length(t);
    int voxels[ULM_TILE_VOXELS][3];
    for (int v = 0; v < ULM_TILE_VOXELS; v++)
        for (int k = 0, rest = v; k < 3; rest /= t->tile.size[k++])
            voxels[v][k] = corner[k] + rest % t->tile.size[k];
    memset(sums, 0, tile_length(t) * sizeof *sums);
    if (t->das.job.sheet)
        cross_sheet(t, corner);
    for (size_t shot = 0; shot < t->das.compounding->n_shots; shot++)
        ulm_das_add_shot(&t->das, voxels, shot, NULL, sums);
}

static void store_strip(tiled *t, ulm_box strip, const ulm_volumes *targets, size_t n_targets) {
    const int width = t->tile.size[ULM_X];
    const size_t groups = t->das.groups;
    ULM_EACH_ROW (strip, y, z)
        for (size_t i = 0; i < t->das.compounding->components * groups; i++) {
            const ulm_row_place place = {y, z, i % groups, i / groups};
            const size_t first =
                place.component * ULM_TILE_VOXELS +
                ulm_box_index(t->tile, 0, y - strip.low[ULM_Y], z - strip.low[ULM_Z]);
            for (int x = 0; x < strip.size[ULM_X]; x++)
                t->row[x] = t->sums[(size_t)(x / width) * tile_length(t) +
                                    (first + (size_t)(x % width)) * groups + place.group];
            ulm_store_row(t->das.kernels, t->row, place, targets, n_targets);
        }
}

static void form(void *state, const ulm_volumes *targets, size_t n_targets) {
    tiled *t = state;
    const int *size = t->das.job.grid.size, *step = t->tile.size;
    for (int z = 0; z < size[ULM_Z]; z += step[ULM_Z])
        for (int y = 0; y < size[ULM_Y]; y += step[ULM_Y]) {
            for (int x = 0; x < size[ULM_X]; x += step[ULM_X])
                sum_tile(t, (int[]){x, y, z});
            store_strip(t, (ulm_box){{0, y, z}, {size[ULM_X], step[ULM_Y], step[ULM_Z]}}, targets,
                        n_targets);
        }
}

const ulm_beamform_method ulm_das_method = {BATCH_GROUPS, obstacle,     cost, create,
                                            destroy,      ulm_das_take, form};
