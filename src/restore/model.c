#include "restore/model.h"

#include "base/random.h"

#include <string.h>

ulm_grid ulm_grid_with_margins(const ulm_grid *grid, double wavelength_m, ulm_box *inner) {
    const ulm_box tile = ulm_das_tile_shape(grid);
    const bool planar = ulm_is_planar(grid);
    ulm_grid wider = *grid;
    *inner = ulm_grid_box(grid);
    ULM_EACH_AXIS (k) {
        const double margin =
            grid->size[k] > 1 ? ceil((planar ? 3 : 1.5) * wavelength_m / grid->step_m[k]) : 0;
        wider.size[k] = (int)ulm_divide_up((size_t)(grid->size[k] + 2 * fmin(margin, 64)),
                                           (size_t)tile.size[k]) *
                        tile.size[k];
        inner->low[k] = (wider.size[k] - grid->size[k]) / 2;
        wider.origin_m[k] -= inner->low[k] * grid->step_m[k];
    }
    return wider;
}

/* The pulse dims the edges of the band, so they need fewer samples than in a plain sum. */
ulm_baseband ulm_model_baseband(const ulm_beamform_job *job) {
    const double thinned = 0.7;
    ulm_baseband baseband = ulm_baseband_for_sums(job, 8);
    baseband.rate_hz *= thinned;
    baseband.count = (size_t)ceil((double)baseband.count * thinned);
    return baseband;
}

/* Output k is the sum of taps[reach + lag] times input k + lag. */
static ulm_banded filter_of(const double complex *taps, int reach, size_t count) {
    const int length = MIN(2 * reach + 1, (int)count);
    const ulm_banded filter = {count, (size_t)length, g_new(int, count),
                               g_malloc0_n(count * (size_t)length, sizeof(float complex))};
    for (int k = 0; k < (int)count; k++) {
        filter.first[k] = CLAMP(k - reach, 0, (int)count - length);
        for (int t = 0; t < length; t++)
            if (abs(filter.first[k] + t - k) <= reach)
                filter.weights[(size_t)k * filter.taps + (size_t)t] =
                    (float complex)taps[reach + filter.first[k] + t - k];
    }
    return filter;
}

/* The pulse has no phase of its own, so that it is its own adjoint. */
static void make_filters(ulm_echo_model *m, const ulm_pulse *pulse) {
    const ulm_baseband *baseband = &m->das->baseband;
    const int reach = (int)ceil(ulm_pulse_reach(pulse) * baseband->rate_hz);
    g_autofree double complex *once = g_malloc0_n(2 * (size_t)reach + 1, sizeof *once);
    g_autofree double complex *twice = g_malloc0_n(4 * (size_t)reach + 1, sizeof *twice);
    for (int lag = -reach; lag <= reach; lag++)
        once[reach + lag] = ulm_pulse_response(pulse, -lag / baseband->rate_hz) /
                            baseband->rate_hz * (1 - pow(lag / (reach + 1.0), 4));
    for (int i = 0; i <= 2 * reach; i++)
        for (int j = 0; j <= 2 * reach; j++)
            twice[i + j] += once[i] * once[j];
    int unheard = 0;
    while (unheard < reach && cabs(twice[unheard]) < 3e-4 * cabs(twice[2 * (size_t)reach]))
        unheard++;
    m->pulse = filter_of(once, reach, baseband->count);
    m->pulse_twice = filter_of(twice + unheard, 2 * reach - unheard, baseband->count);
}

static void make_tiles(ulm_echo_model *m) {
    const size_t shots = m->das->compounding->n_shots;
    int parts[3];
    ULM_EACH_AXIS (k)
        parts[k] = m->box.size[k] / m->tile.size[k];
    m->tiles = ULM_BUFFER(ulm_tile, shots * m->n_tiles);
    m->members = g_new(uint32_t, m->voxels);
    for (size_t t = 0; t < m->n_tiles; t++) {
        const ulm_box box = ulm_box_part(m->box.size, parts, t);
        int voxels[ULM_TILE_VOXELS][3];
        for (size_t v = 0; v < ULM_TILE_VOXELS; v++) {
            for (int k = 0, rest = (int)v; k < 3; rest /= box.size[k++])
                voxels[v][k] = box.low[k] + rest % box.size[k];
            m->members[t * ULM_TILE_VOXELS + v] =
                (uint32_t)ulm_box_index(m->box, voxels[v][0], voxels[v][1], voxels[v][2]);
        }
        for (size_t shot = 0; shot < shots; shot++)
            m->tiles[shot * m->n_tiles + t] = ulm_das_tile(m->das, voxels, shot);
    }
}

/* The receivers near a tile, with their samples among one shot's `echoes`. */
static size_t receivers_of(const ulm_echo_model *m, const ulm_tile *tile, size_t shot,
                           const ulm_lanes *echoes) {
    const size_t count = ulm_das_find_near(m->das, tile, shot, NULL);
    for (ulm_receiver *r = m->das->near; r < m->das->near + count; r++)
        r->samples =
            echoes + ((const ulm_lanes *)r->samples - (m->das->samples + shot * m->shot_samples));
    return count;
}

/* Of the pulse with itself, between the filter's taps. */
static float complex autocorrelation(const ulm_echo_model *m, double lag) {
    const ulm_banded *f = &m->pulse_twice;
    const size_t row = f->outputs / 2;
    const double at = (double)row - f->first[row] + lag, beyond = at - floor(at);
    if (at < 0 || at >= (double)f->taps - 1)
        return 0;
    const float complex *taps = f->weights + row * f->taps + (size_t)at;
    return (float)(1 - beyond) * taps[0] + (float)beyond * taps[1];
}

static void find_gains(ulm_echo_model *m) {
    m->gains = g_new0(float, m->voxels);
    for (size_t i = 0; i < m->das->compounding->n_shots * m->n_tiles; i++) {
        const uint32_t *members = m->members + i % m->n_tiles * ULM_TILE_VOXELS;
        float sums[ULM_TILE_VOXELS] = {0};
        for (size_t r = ulm_das_find_near(m->das, &m->tiles[i], i / m->n_tiles, NULL); r-- > 0;) {
            ulm_tile_delays d;
            m->das->kernels->delay_tile(&m->setup, &m->tiles[i], &m->das->near[r], &d);
            for (size_t v = 0; v < ULM_TILE_VOXELS; v++)
                sums[v] += d.cosine[v] * d.cosine[v] + d.sine[v] * d.sine[v];
        }
        for (size_t v = 0; v < ULM_TILE_VOXELS; v++)
            m->gains[members[v]] += sums[v];
    }
    float most = 1e-9F;
    for (size_t v = 0; v < m->voxels; v++)
        most = MAX(most, m->gains[v]);
    for (size_t v = 0; v < m->voxels; v++) /* voxels that are hardly heard stay so */
        m->gains[v] = 1 / sqrtf(MAX(m->gains[v], most / 10) * crealf(autocorrelation(m, 0)));
}

static void spread_shot(const ulm_echo_model *m, size_t shot, const ulm_lanes *image,
                        ulm_lanes *echoes) {
    memset(echoes, 0, m->shot_samples * sizeof *echoes);
    for (size_t t = 0; t < m->n_tiles; t++) {
        const ulm_tile *tile = &m->tiles[shot * m->n_tiles + t];
        const uint32_t *members = m->members + t * ULM_TILE_VOXELS;
        ulm_lanes values[ULM_TILE_VOXELS];
        for (size_t v = 0; v < ULM_TILE_VOXELS; v++)
            ULM_EACH_LANE (l)
                values[v].frame[l] = m->gains[members[v]] * image[members[v]].frame[l];
        m->das->kernels->delay_and_spread(&m->setup, tile, m->das->near,
                                          receivers_of(m, tile, shot, echoes), values);
    }
}

static void add_shot(const ulm_echo_model *m, size_t shot, const ulm_lanes *echoes,
                     ulm_lanes *image) {
    for (size_t t = 0; t < m->n_tiles; t++) {
        const ulm_tile *tile = &m->tiles[shot * m->n_tiles + t];
        const uint32_t *members = m->members + t * ULM_TILE_VOXELS;
        ulm_lanes sums[ULM_TILE_VOXELS] = {0};
        m->das->kernels->delay_and_sum(&m->setup, tile, m->das->near,
                                       receivers_of(m, tile, shot, echoes), sums);
        for (size_t v = 0; v < ULM_TILE_VOXELS; v++)
            m->das->kernels->add_scaled(&sums[v], 1, m->gains[members[v]], &image[members[v]]);
    }
}

static void filter_shot(const ulm_echo_model *m, const ulm_banded *filter, const ulm_lanes *in,
                        ulm_lanes *out) {
    for (size_t at = 0; at < m->shot_samples; at += filter->outputs) {
        m->das->kernels->apply_banded(filter, in + at, m->trace, 1);
        memcpy(out + at, m->trace, filter->outputs * sizeof *out);
    }
}

void ulm_model_echoes(const ulm_echo_model *m, const ulm_lanes *image, ulm_lanes *echoes) {
    for (size_t shot = 0; shot < m->das->compounding->n_shots; shot++) {
        spread_shot(m, shot, image, m->echoes);
        filter_shot(m, &m->pulse, m->echoes, echoes + shot * m->shot_samples);
    }
}

void ulm_model_adjoint(const ulm_echo_model *m, const ulm_lanes *echoes, ulm_lanes *image) {
    memset(image, 0, m->voxels * sizeof *image);
    for (size_t shot = 0; shot < m->das->compounding->n_shots; shot++) {
        filter_shot(m, &m->pulse, echoes + shot * m->shot_samples, m->echoes);
        add_shot(m, shot, m->echoes, image);
    }
}

void ulm_model_normal(const ulm_echo_model *m, const ulm_lanes *image, ulm_lanes *out) {
    memset(out, 0, m->voxels * sizeof *out);
    for (size_t shot = 0; shot < m->das->compounding->n_shots; shot++) {
        spread_shot(m, shot, image, m->echoes);
        filter_shot(m, &m->pulse_twice, m->echoes, m->echoes);
        add_shot(m, shot, m->echoes, out);
    }
}

/* The power method, from eight starts at once. */
static double largest_eigenvalue(const ulm_echo_model *m) {
    g_autofree ulm_lanes *x = ULM_BUFFER(ulm_lanes, m->voxels),
                         *y = ULM_BUFFER(ulm_lanes, m->voxels);
    ulm_random random = {1};
    for (size_t i = 0; i < m->voxels; i++)
        ULM_EACH_LANE (l)
            x[i].frame[l] = (float)ulm_uniform(&random, -1, 1);
    for (int round = 0; round < 2; round++) {
        ulm_model_normal(m, x, y);
        ulm_model_normal(m, y, x);
    }
    const ulm_per_lane after = ulm_lanes_dot(x, x, m->voxels),
                       before = ulm_lanes_dot(y, y, m->voxels);
    double largest = 1e-6;
    ULM_EACH_LANE (l)
        largest = fmax(largest, sqrtf(after.lane[l] / before.lane[l]));
    return 1.3 * largest;
}

ulm_echo_model ulm_echo_model_new(ulm_das *das, const ulm_pulse *pulse) {
    const ulm_acquisition *a = das->job.acquisition;
    ulm_echo_model m = {das, ulm_das_setup_of(das), ulm_grid_box(&das->job.grid),
                        ulm_das_tile_shape(&das->job.grid)};
    m.setup.element_width = (float)fmin(ulm_element_width(a) / ulm_wavelength(a), 100);
    m.voxels = ulm_box_voxels(m.box);
    m.n_tiles = m.voxels / ULM_TILE_VOXELS;
    m.shot_samples = a->n_elements * das->baseband.count;
    m.echoes = ULM_BUFFER(ulm_lanes, m.shot_samples);
    m.trace = ULM_BUFFER(ulm_lanes, das->baseband.count);
    make_filters(&m, pulse);
    make_tiles(&m);
    find_gains(&m);
    m.largest = largest_eigenvalue(&m);
    return m;
}

void ulm_echo_model_clear(ulm_echo_model *m) {
    ulm_banded_clear(&m->pulse);
    ulm_banded_clear(&m->pulse_twice);
    g_free(m->tiles);
    g_free(m->members);
    g_free(m->gains);
    g_free(m->echoes);
    g_free(m->trace);
}

enum { TABLE_STEPS = 16 }; /* to a sample */

/* Adds one channel's share. `table` holds the autocorrelation about its middle entry. */
static void add_channel(const ulm_tile_delays *delays, size_t count, const float complex *table,
                        int reach, float complex *matrix) {
    g_autofree float complex *weights = g_malloc_n(count, sizeof *weights);
    g_autofree int *times = g_new(int, count);
    for (size_t i = 0; i < count; i++) {
        const ulm_tile_delays *d = &delays[i / ULM_TILE_VOXELS];
        const size_t v = i % ULM_TILE_VOXELS;
        weights[i] = __builtin_complex(d->cosine[v], d->sine[v]);
        times[i] = (int)(d->offset[v] / sizeof(ulm_lanes)) * TABLE_STEPS +
                   (int)lrintf(d->late[v] * TABLE_STEPS);
    }
    for (size_t j = 0; j < count; j++)
        for (size_t i = j; i < count && weights[j] != 0; i++)
            matrix[j * count + i] += weights[i] * conjf(weights[j]) *
                                     table[reach + CLAMP(times[j] - times[i], -reach, reach)];
}

void ulm_model_block(const ulm_echo_model *m, ulm_box box, double complex *matrix) {
    const size_t count = ulm_box_voxels(box), n_tiles = ulm_divide_up(count, ULM_TILE_VOXELS);
    const size_t channels = m->das->job.acquisition->n_elements;
    g_assert(count > 0);
    const int reach = (int)m->pulse_twice.taps * TABLE_STEPS;
    g_autofree float complex *table = g_malloc_n(2 * (size_t)reach + 1, sizeof *table),
                             *sums = g_malloc0_n(count * count, sizeof *sums);
    g_autofree int(*voxels)[3] = g_malloc_n(n_tiles * ULM_TILE_VOXELS, sizeof *voxels);
    g_autofree float *gains = g_new0(float, count);
    g_autofree ulm_tile *tiles = ULM_BUFFER(ulm_tile, n_tiles);
    g_autofree ulm_tile_delays *delays = ULM_BUFFER(ulm_tile_delays, n_tiles);
    for (int i = -reach; i <= reach; i++)
        table[reach + i] = autocorrelation(m, (double)i / TABLE_STEPS);
    for (size_t i = 0; i < n_tiles * ULM_TILE_VOXELS; i++) {
        for (int k = 0, rest = (int)(i % count); k < 3; rest /= box.size[k++])
            voxels[i][k] = box.low[k] + rest % box.size[k];
        gains[i % count] =
            m->gains[ulm_box_index(m->box, voxels[i][0], voxels[i][1], voxels[i][2])];
    }
    for (size_t shot = 0; shot < m->das->compounding->n_shots; shot++) {
        for (size_t t = 0; t < n_tiles; t++)
            tiles[t] = ulm_das_tile(m->das, voxels + t * ULM_TILE_VOXELS, shot);
        for (size_t e = 0; e < channels; e++) {
            if (!m->das->heard[shot * channels + e])
                continue;
            for (size_t t = 0; t < n_tiles; t++)
                m->das->kernels->delay_tile(&m->setup, &tiles[t], &m->das->elements[e], &delays[t]);
            add_channel(delays, count, table, reach, sums);
        }
    }
    for (size_t i = 0; i < count * count; i++)
        matrix[i] = sums[i] * gains[i / count] * gains[i % count];
}
