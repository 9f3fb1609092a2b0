/* A map larger than the transform is wrapped round it and summed. That samples the same spectrum
 * exactly, at fewer frequencies, so the cost does not follow the size of the map. */
#include "analysis/resolution.h"

#include "analysis/halves.h"
#include "base/json.h"
#include "base/memory.h"
#include "map/map.h"
#include "parallel/world.h"

#include <fftw3-mpi.h>

enum { LEAST_VOXELS = 32, REFINEMENTS = 2, WHOLE_SHELL = 3, CONES = 4 };
static const double cone_cosine = 0.94; /* 20 degrees about an axis */

/* Both halves, on slabs of the slowest axis that is not flat. */
typedef struct {
    const ulm_halves *halves;
    ulm_grid grid;
    int rank, axes[3]; /* the transform's, slowest first; a plane's third has size 1 */
    ptrdiff_t size[3];
    ptrdiff_t slab, first, planes, first_row, rows; /* the last two after the transposition */
    float *values[2];
    GArray *crossed, *outgoing;
} half_maps;

typedef struct {
    double count, product, power[2];
} shell;

static ulm_grid resampled(const ulm_grid *map, double step_m) {
    ulm_grid grid = *map;
    ULM_EACH_AXIS (k) {
        const bool flat = map->size[k] == 1 && map->size[(k + 1) % 3] + map->size[(k + 2) % 3] > 2;
        if (flat)
            continue;
        grid.origin_m[k] += (step_m - map->step_m[k]) / 2;
        grid.step_m[k] = step_m;
        grid.size[k] = (int)fmax(ceil(map->size[k] * map->step_m[k] / step_m - 1e-6), 2);
    }
    return grid;
}

static ptrdiff_t transform_size(int voxels, int most) {
    for (int size = CLAMP(voxels, LEAST_VOXELS, most);; size++) {
        int rest = size;
        for (int factor = 2; factor <= 7; factor++)
            while (rest % factor == 0)
                rest /= factor;
        if (rest == 1 && size % 2 == 0)
            return size;
    }
}

static void choose_shape(half_maps *m, int most) {
    int flat = -1;
    ULM_EACH_AXIS (k)
        flat = m->grid.size[k] == 1 ? k : flat;
    m->rank = flat < 0 ? 3 : 2;
    m->axes[2] = flat;
    m->size[2] = 1;
    /* A plane can afford as many pixels as a cube has voxels. */
    const int side = flat < 0 ? most : MIN((int)pow(most, 1.5), 1 << 14);
    for (int k = 2, i = 0; k >= 0; k--)
        if (k != flat) {
            m->axes[i] = k;
            m->size[i++] = transform_size(m->grid.size[k], side);
        }
}

/* In floats, with the padding that a real transform in place needs. */
static size_t plane_size(const half_maps *m) {
    return (size_t)(m->rank == 3 ? m->size[1] * (m->size[2] + 2) : m->size[1] + 2);
}

static void draw_track(void *context, const ulm_track *track) {
    half_maps *m = context;
    const uint64_t half = ulm_half_of(m->halves, track);
    const uint64_t row_size = m->rank == 3 ? (uint64_t)m->size[2] + 2 : 1;
    const uint64_t along_x = (uint64_t)m->grid.size[0], along_y = (uint64_t)m->grid.size[1];
    ulm_track_voxels(&m->grid, track->rows, track->count, m->crossed);
    uint64_t *voxels = ULM_ITEMS(m->crossed, uint64_t);
    for (guint i = 0; i < m->crossed->len; i++) {
        const uint64_t row = voxels[i] / along_x;
        const uint32_t at[3] = {(uint32_t)(voxels[i] % along_x), (uint32_t)(row % along_y),
                                (uint32_t)(row / along_y)};
        uint64_t wrapped[3];
        ULM_EACH_AXIS (k)
            wrapped[k] = at[m->axes[k]] % (uint32_t)m->size[k];
        voxels[i] = 2 * (wrapped[0] * plane_size(m) + wrapped[1] * row_size + wrapped[2]) + half;
    }
    g_array_append_vals(m->outgoing, voxels, m->crossed->len);
}

static uint64_t slab_of(const void *entry, const void *context) {
    const half_maps *m = context;
    return *(const uint64_t *)entry / (2 * plane_size(m) * (uint64_t)m->slab);
}

static void add_to_slabs(void *context) {
    half_maps *m = context;
    g_autoptr(GArray) mine = ulm_deal_by(m->halves->source->comm, m->outgoing, slab_of, m);
    const uint64_t *entries = ULM_ITEMS(mine, uint64_t), before = (size_t)m->first * plane_size(m);
    for (guint i = 0; i < mine->len; i++)
        m->values[entries[i] % 2][entries[i] / 2 - before]++;
    g_array_set_size(m->outgoing, 0);
}

/* Shells are as thick as the coarsest spacing of the frequencies, up to half a cycle a voxel. */
static size_t count_shells(const half_maps *m) {
    const ptrdiff_t least = MIN(m->size[0], m->size[1]);
    return (size_t)(m->rank == 3 ? MIN(least, m->size[2]) : least) / 2 + 1;
}

static void add_frequency(const half_maps *m, const ptrdiff_t index[3], size_t place,
                          shell (*shells)[CONES]) {
    double squares[3], radius = 0;
    ULM_EACH_AXIS (k) {
        squares[k] = ulm_square((double)MIN(index[k], m->size[k] - index[k]) / (double)m->size[k]);
        radius += squares[k];
    }
    const size_t count = count_shells(m),
                 s = (size_t)(sqrt(radius) * 2 * (double)(count - 1) + 0.5);
    if (s >= count)
        return;
    const ptrdiff_t last = index[m->rank - 1];
    const double mirrored = last == 0 || 2 * last == m->size[m->rank - 1] ? 1 : 2;
    const float complex a = ((float complex *)m->values[0])[place],
                        b = ((float complex *)m->values[1])[place];
    for (int k = 0; k < CONES; k++) {
        if (k != WHOLE_SHELL && squares[k] < ulm_square(cone_cosine) * radius)
            continue;
        shell *sums = &shells[s][k == WHOLE_SHELL ? k : m->axes[k]];
        sums->count += mirrored;
        sums->product += mirrored * crealf(a * conjf(b));
        sums->power[0] += mirrored * ulm_power(a);
        sums->power[1] += mirrored * ulm_power(b);
    }
}

static ulm_status correlate(half_maps *m, shell (*shells)[CONES], ulm_error *err) {
    const ulm_track_source *source = m->halves->source;
    ptrdiff_t spectrum[3] = {m->size[0], m->size[1], m->size[2]};
    spectrum[m->rank - 1] = spectrum[m->rank - 1] / 2 + 1;
    fftwf_mpi_init();
    const size_t room = (size_t)fftwf_mpi_local_size_transposed(
        m->rank, spectrum, source->comm, &m->planes, &m->first, &m->rows, &m->first_row);
    m->slab = (ptrdiff_t)ulm_divide_up((size_t)m->size[0], (size_t)ulm_ranks(source->comm));
    g_autofree float *even = ULM_BUFFER(float, 2 * room + 2),
                     *odd = ULM_BUFFER(float, 2 * room + 2);
    g_autoptr(GArray) crossed = ULM_ARRAY(uint64_t), outgoing = ULM_ARRAY(uint64_t);
    m->values[0] = even;
    m->values[1] = odd;
    m->crossed = crossed;
    m->outgoing = outgoing;
    ULM_TRY(ulm_each_track(source, draw_track, add_to_slabs, m, err));
    fftwf_plan plan = fftwf_mpi_plan_dft_r2c(m->rank, m->size, even, (fftwf_complex *)even,
                                             source->comm, FFTW_ESTIMATE | FFTW_MPI_TRANSPOSED_OUT);
    for (int half = 0; half < 2; half++)
        fftwf_mpi_execute_dft_r2c(plan, m->values[half], (fftwf_complex *)m->values[half]);
    fftwf_destroy_plan(plan);
    size_t place = 0;
    for (ptrdiff_t j = m->first_row; j < m->first_row + m->rows; j++)
        for (ptrdiff_t i = 0; i < spectrum[0]; i++)
            for (ptrdiff_t k = 0; k < spectrum[2]; k++)
                add_frequency(m, (ptrdiff_t[]){i, j, k}, place++, shells);
    ulm_sum(source->comm, (double *)shells, count_shells(m) * sizeof *shells / sizeof(double));
    return ULM_OK;
}

static double correlation_of(const shell *s) {
    return s->product / sqrt(s->power[0] * s->power[1]);
}

static double half_bit(const shell *s) {
    return (0.2071 + 1.9102 / sqrt(s->count)) / (1.2071 + 0.9102 / sqrt(s->count));
}

static double one_seventh(const shell *s) {
    (void)s;
    return 1.0 / 7;
}

typedef struct {
    shell (*shells)[CONES];
    size_t count;
    double spacing_per_m;
} curves;

/* Where a curve first falls under its threshold, in shells: its last if it never does, and NaN if
 * the halves never agree. The first shells hold too few frequencies to end it. */
static double first_fall(const curves *c, int cone, double threshold(const shell *)) {
    const double enough = 16;
    double before = NAN;
    for (size_t s = 1; s < c->count; s++) {
        const shell *here = &c->shells[s][cone];
        const double margin = correlation_of(here) - threshold(here);
        if (here->count < enough)
            continue;
        if (margin < 0 && before >= 0)
            return (double)s + margin / (before - margin);
        if (margin < 0 && here->count > 16 * enough)
            return NAN;
        before = margin;
    }
    return before >= 0 ? (double)(c->count - 1) : NAN;
}

static json_t *limits_of(const curves *c, int cone) {
    json_t *limits = json_object();
    ulm_json_put(limits, "half_bit_um", 1e6 / c->spacing_per_m / first_fall(c, cone, half_bit));
    ulm_json_put(limits, "one_seventh_um",
                 1e6 / c->spacing_per_m / first_fall(c, cone, one_seventh));
    json_object_set_new(limits, "limited_by_step",
                        json_boolean(first_fall(c, cone, half_bit) == (double)(c->count - 1)));
    return limits;
}

static json_t *describe(const curves *c, const half_maps *m) {
    json_t *found = limits_of(c, WHOLE_SHELL), *axes = json_object(), *curve = json_object();
    for (size_t s = 1; s < c->count; s++) {
        ulm_json_append(curve, "frequency_per_mm", (double)s * c->spacing_per_m / 1e3);
        ulm_json_append(curve, "correlation", correlation_of(&c->shells[s][WHOLE_SHELL]));
        ulm_json_append(curve, "half_bit", half_bit(&c->shells[s][WHOLE_SHELL]));
    }
    for (int i = m->rank - 1; i >= 0; i--) {
        const char name[] = {(char)('x' + m->axes[i]), 0};
        json_object_set_new(axes, name, limits_of(c, m->axes[i]));
        for (size_t s = 1; s < c->count; s++)
            ulm_json_append(curve, name, correlation_of(&c->shells[s][m->axes[i]]));
    }
    json_object_set_new(found, "split", json_string(m->halves->by_track ? "tracks" : "ensembles"));
    ulm_json_put(found, "step_um", m->grid.step_m[m->axes[0]] * 1e6);
    json_object_set_new(found, "axes", axes);
    json_object_set_new(found, "curve", curve);
    return found;
}

static double first_step(const ulm_track_source *source, ulm_resolution_options options) {
    return isnan(options.step_m) ? source->map_grid.step_m[ULM_Z] : options.step_m;
}

ulm_status ulm_find_resolution(const ulm_track_source *source, ulm_resolution_options options,
                               json_t *findings, ulm_error *err) {
    g_auto(ulm_halves) halves = {0};
    ULM_TRY(ulm_split_in_halves(source, &halves, err));
    for (int refined = 0; refined <= (isnan(options.step_m) ? REFINEMENTS : 0); refined++) {
        const double step_m = ldexp(first_step(source, options), -refined);
        half_maps maps = {&halves, resampled(&source->map_grid, step_m)};
        choose_shape(&maps, options.most_voxels);
        const size_t count = count_shells(&maps);
        g_autofree void *sums = g_new0(shell, count * CONES);
        const curves c = {sums, count, 0.5 / step_m / (double)(count - 1)};
        ULM_TRY(correlate(&maps, c.shells, err));
        json_t *found = describe(&c, &maps);
        json_object_set(findings, "resolution_um", json_object_get(found, "half_bit_um"));
        json_object_set_new(findings, "resolution", found);
        bool limited = false;
        for (int cone = 0; cone < CONES; cone++)
            limited = limited || first_fall(&c, cone, half_bit) == (double)(count - 1);
        if (!limited)
            break;
    }
    return ULM_OK;
}

double ulm_resolution_bytes(const ulm_track_source *source, ulm_resolution_options options) {
    const double step_m =
        ldexp(first_step(source, options), isnan(options.step_m) ? -REFINEMENTS : 0);
    half_maps maps = {.grid = resampled(&source->map_grid, step_m)};
    choose_shape(&maps, options.most_voxels);
    /* Two halves, and the transposition's buffer. */
    return 3.0 * sizeof(float) * (double)maps.size[0] * (double)plane_size(&maps);
}
