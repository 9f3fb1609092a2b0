/* Every kernel of every table that this processor runs, against plain scalar arithmetic. Buffers
 * are exactly as long as the contract says, so that the sanitizers see any overrun. */
#include "kernels/kernels.h"
#include "support/testing.h"

static const size_t lengths[] = {1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 33, 64, 131};

typedef void check(const ulm_kernels *k, size_t n, ulm_random *random);

static void on_every_table(check *run) {
    for (const ulm_kernels *const *table = ulm_all_kernels(); *table; table++)
        for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++)
            run(*table, lengths[i], &(ulm_random){i});
}

#define KERNEL_TEST(name)                                                                          \
    static check check_##name;                                                                     \
    Test(kernels, name) {                                                                          \
        on_every_table(check_##name);                                                              \
    }                                                                                              \
    static void check_##name(const ulm_kernels *k, size_t n, ulm_random *random)

static void expect_same(const ulm_kernels *k, double complex found, double complex wanted,
                        double tolerance) {
    if (!(cabs(found - wanted) <= tolerance))
        cr_assert_fail("%s gives %g%+gi, not %g%+gi", k->name, creal(found), cimag(found),
                       creal(wanted), cimag(wanted));
}

static ulm_lanes *random_lanes(ulm_random *random, size_t count) {
    return (ulm_lanes *)(void *)random_values(random, count * ULM_LANE_FRAMES);
}

static void store_as(ulm_number_type type, int value, char *place) {
    const union {
        int16_t i16;
        int32_t i32;
        float f32;
        double f64;
    } as[] = {{.i16 = (int16_t)value}, {.i32 = value}, {.f32 = (float)value}, {.f64 = value}};
    memcpy(place, &as[type], ulm_number_size(type));
}

/* Negating -32768 must not wrap round. */
KERNEL_TEST(converts_every_type_at_any_stride) {
    for (size_t trial = 0; trial < 12; trial++) {
        const ulm_number_type type = trial % 4;
        const size_t size = ulm_number_size(type), step = trial / 4 + 1, count = n * step + 1;
        g_autofree char *stored = g_malloc(count * size);
        g_autofree int *values = g_new0(int, count);
        for (size_t i = 0; i < count; i++) {
            values[i] = i == 1 ? -32768 : (int)random_below(random, 65536) - 32768;
            store_as(type, values[i], stored + i * size);
        }
        g_autofree float *floats = g_new(float, n);
        g_autofree float complex *pairs = random_values(random, n);
        k->to_floats(type, stored, (ptrdiff_t)(step * size), n, -1, floats, 1);
        k->to_complex(type, stored, stored + size, (ptrdiff_t)(step * size), n, -1, pairs);
        for (size_t i = 0; i < n; i++) {
            expect_same(k, floats[i], -values[i * step], 0);
            expect_same(k, pairs[i], values[i * step] - I * (double)values[i * step + 1], 0);
        }
    }
}

KERNEL_TEST(to_lanes) {
    g_autofree float *parts = (float *)random_values(random, n * ULM_LANE_FRAMES);
    g_autofree ulm_lanes *out = random_lanes(random, n);
    const float *rows[2 * ULM_LANE_FRAMES];
    for (size_t r = 0; r < G_N_ELEMENTS(rows); r++)
        rows[r] = parts + r * n;
    const float level = k->to_lanes(rows, n, out);
    double wanted = 0;
    for (size_t f = 0; f < ULM_LANE_FRAMES; f++)
        for (size_t i = 0; i < n; i++) {
            expect_same(k, out[i].frame[f], rows[2 * f][i] + I * rows[2 * f + 1][i], 0);
            wanted += fabsf(rows[2 * f][i]) + fabsf(rows[2 * f + 1][i]);
        }
    expect_same(k, level, wanted, 1e-5 * wanted);
    parts[random_below(random, n * G_N_ELEMENTS(rows))] = NAN;
    cr_expect_not(isfinite(k->to_lanes(rows, n, out)));
}

KERNEL_TEST(from_lanes) {
    g_autofree ulm_lanes *in = random_lanes(random, 3 * n);
    for (size_t frames = 1; frames <= ULM_LANE_FRAMES; frames++) {
        g_autofree float complex *out = ulm_buffer(ULM_LANE_FRAMES * (n + 1), sizeof *out);
        k->from_lanes(in, 3, n, out, n + 1, frames);
        for (size_t f = 0; f < ULM_LANE_FRAMES; f++)
            for (size_t i = 0; i <= n; i++)
                expect_same(k, out[f * (n + 1) + i], f < frames && i < n ? in[3 * i].frame[f] : 0,
                            0);
    }
}

KERNEL_TEST(apply_banded) {
    const size_t taps = 1 + n % 6;
    g_autofree ulm_lanes *in = random_lanes(random, n + taps - 1),
                         *out = random_lanes(random, 2 * n);
    g_autofree float complex *weights = random_values(random, n * taps);
    g_autofree int *first = g_new(int, n);
    for (size_t i = 0; i < n; i++)
        first[i] = (int)random_below(random, n);
    k->apply_banded(&(ulm_banded){.outputs = n, .taps = taps, .first = first, .weights = weights},
                    in, out, 2);
    for (size_t i = 0; i < n; i++)
        for (size_t f = 0; f < ULM_LANE_FRAMES; f++) {
            double complex wanted = 0;
            for (size_t t = 0; t < taps; t++)
                wanted += weights[i * taps + t] * in[(size_t)first[i] + t].frame[f];
            expect_same(k, out[2 * i].frame[f], wanted, 1e-5);
        }
}

static double complex delayed(const ulm_das_setup *setup, const ulm_tile *tile, size_t voxel,
                              const ulm_receiver *receiver, size_t group, size_t frame) {
    double offset[3], weight = 1;
    ULM_EACH_AXIS (axis)
        offset[axis] = tile->position[axis][voxel] - receiver->position[axis];
    for (int axis = ULM_X; axis <= ULM_Y; axis++) {
        offset[axis] = fmax(fabs(offset[axis]) - receiver->half_length[axis], 0);
        const double to_edge = 1 - 2 * setup->f_number * offset[axis] / offset[ULM_Z];
        weight *= to_edge < 0              ? 0
                  : to_edge < setup->taper ? ulm_square(sin(M_PI / 2 * to_edge / setup->taper))
                                           : 1;
    }
    const double at = tile->sent[voxel] + ulm_length(offset), late = at - floor(at);
    if (at < 0 || at >= setup->n_samples - 1)
        return 0;
    const ulm_lanes *before =
        (const ulm_lanes *)receiver->samples + (size_t)at * setup->groups + group;
    return weight * ulm_turn(at * setup->cycles_per_sample) *
           ((1 - late) * before->frame[frame] + late * before[setup->groups].frame[frame]);
}

KERNEL_TEST(delay_and_sum) {
    enum { SAMPLES = 30, MOST_RECEIVERS = 27 };
    const size_t groups = 1 + n % 7, count = 1 + n % MOST_RECEIVERS;
    const ulm_das_setup setup = {.f_number = n % 4 ? 0.8F : 0,
                                 .taper = 0.5F * (float)(n % 3),
                                 .cycles_per_sample = 0.83F,
                                 .n_samples = SAMPLES,
                                 .groups = groups};
    g_autofree ulm_lanes *samples = random_lanes(random, count * SAMPLES * groups);
    g_autofree ulm_lanes *start = random_lanes(random, ULM_TILE_VOXELS * groups);
    g_autofree ulm_lanes *sums = ulm_buffer(ULM_TILE_VOXELS * groups, sizeof *sums);
    ulm_tile tile;
    ulm_receiver receivers[MOST_RECEIVERS];
    for (size_t v = 0; v < ULM_TILE_VOXELS; v++) {
        ULM_EACH_AXIS (axis)
            tile.position[axis][v] =
                (float)ulm_uniform(random, -4, 4) + (axis == ULM_Z ? 14.0F : 0);
        tile.sent[v] = (float)ulm_uniform(random, -20, 20); /* some echoes miss the record */
    }
    for (size_t r = 0; r < count; r++) {
        receivers[r] = (ulm_receiver){.half_length = {r % 3 == 1 ? 5.0F : 0, r % 3 == 2 ? 5.0F : 0},
                                      .samples = samples + r * SAMPLES * groups};
        ULM_EACH_AXIS (axis)
            receivers[r].position[axis] =
                (float)ulm_uniform(random, -1, 1) * (axis == ULM_Z ? 1.0F : 10.0F);
    }
    memcpy(sums, start, ULM_TILE_VOXELS * groups * sizeof *sums);
    k->delay_and_sum(&setup, &tile, receivers, count, sums);
    for (size_t i = 0; i < ULM_TILE_VOXELS * groups; i++)
        for (size_t f = 0; f < ULM_LANE_FRAMES; f++) {
            double complex wanted = start[i].frame[f];
            for (size_t r = 0; r < count; r++)
                wanted += delayed(&setup, &tile, i / groups, &receivers[r], i % groups, f);
            expect_same(k, sums[i].frame[f], wanted, 1e-3);
        }
}

KERNEL_TEST(all_finite) {
    g_autofree float complex *values = random_values(random, n);
    for (size_t i = 0; i < 2 * n; i++) {
        ((float *)values)[i] = i % 3 ? NAN : -INFINITY;
        cr_assert_not(k->all_finite(values, n), "%s misses part %zu of %zu", k->name, i, 2 * n);
        ((float *)values)[i] = 3e38F;
    }
    cr_expect(k->all_finite(values, n));
}

KERNEL_TEST(mean_power) {
    enum { FRAMES = 5 };
    g_autofree float complex *values = random_values(random, FRAMES * (n + 2));
    g_autofree float *mean = g_new(float, n), *mean_log2 = g_new(float, n);
    k->mean_power(values, n, FRAMES, n + 2, mean, mean_log2);
    for (size_t i = 0; i < n; i++) {
        double sum = 0, sum_log2 = 0;
        for (size_t f = 0; f < FRAMES; f++) {
            sum += ulm_power(values[f * (n + 2) + i]);
            sum_log2 += log2f(ulm_power(values[f * (n + 2) + i]));
        }
        expect_same(k, mean[i], sum / FRAMES, 1e-5);
        expect_same(k, mean_log2[i], sum_log2 / FRAMES, 0.008);
    }
    k->mean_power((float complex[1]){0}, 1, 1, 1, mean, mean_log2);
    expect_same(k, mean_log2[0], -127, 0);
}

KERNEL_TEST(damp_outliers) {
    g_autofree float complex *values = random_values(random, n), *out = random_values(random, n);
    g_autofree float *scales = g_new(float, n), *weights = g_new(float, n);
    for (size_t i = 0; i < n; i++)
        scales[i] = weights[i] = (float)ulm_uniform(random, 0, 3);
    k->damp_outliers(values, scales, n, out, weights);
    for (size_t i = 0; i < n; i++) {
        const double factor = 1 / (1 + ulm_square(cabsf(values[i])) * scales[i]);
        expect_same(k, out[i], factor * values[i], 1e-6);
        expect_same(k, weights[i], scales[i] + factor, 1e-6);
    }
}

KERNEL_TEST(multiply) {
    g_autofree float complex *a = random_values(random, n), *b = random_values(random, n),
                             *out = random_values(random, n);
    k->multiply(a, b, n, out);
    for (size_t i = 0; i < n; i++)
        expect_same(k, out[i], (double complex)a[i] * b[i], 1e-6);
}

KERNEL_TEST(correlate) {
    enum { FRAMES = 3 };
    g_autofree float complex *a = random_values(random, FRAMES * n + 4),
                             *out = random_values(random, n);
    g_autofree float complex *b = random_values(random, FRAMES * n + 4);
    k->correlate(a, b, n, FRAMES, n + 2, out);
    for (size_t i = 0; i < n; i++) {
        double complex sum = 0;
        for (size_t f = 0; f < FRAMES; f++)
            sum += a[f * (n + 2) + i] * conjf(b[f * (n + 2) + i]);
        expect_same(k, out[i], sum, 1e-5);
    }
}

KERNEL_TEST(sum_products) {
    g_autofree float complex *a = random_values(random, n), *b = random_values(random, n);
    g_autofree float complex *weights = random_values(random, 2 * n),
                             *out = random_values(random, n);
    k->sum_products((const float complex *[]){a, b}, weights, 2, n, out);
    for (size_t i = 0; i < n; i++)
        expect_same(k, out[i], weights[i] * a[i] + weights[n + i] * b[i], 1e-5);
}

KERNEL_TEST(add_roots) {
    g_autofree float complex *values = random_values(random, n), *start = random_values(random, n);
    g_autofree float complex *sums = g_memdup2(start, n * sizeof *start);
    values[0] = 0;
    k->add_roots(values, n, sums);
    for (size_t i = 0; i < n; i++)
        expect_same(k, sums[i], start[i] + (i ? values[i] / sqrtf(cabsf(values[i])) : 0), 1e-5);
}

KERNEL_TEST(blur) {
    g_autofree float complex *in = random_values(random, n + 10), *out = random_values(random, n);
    k->blur(in, 5, (float[]){0.5F, -2, 3}, 3, n, out);
    for (size_t i = 0; i < n; i++)
        expect_same(k, out[i], 0.5 * in[i] - 2.0 * in[i + 5] + 3.0 * in[i + 10], 1e-5);
}

KERNEL_TEST(find_above) {
    g_autofree float complex *values = random_values(random, n);
    g_autofree uint32_t *found = g_new0(uint32_t, n);
    for (int threshold = 0; threshold <= 4; threshold++) {
        const size_t count = k->find_above(values, n, (float)threshold, found);
        size_t wanted = 0;
        for (size_t i = 0; i < n; i++)
            if (ulm_square(cabsf(values[i])) > threshold)
                cr_assert_eq(found[wanted++], i);
        cr_assert_eq(count, wanted);
    }
}

/* Its promise is 1% up to 0.3 cycles a voxel. */
KERNEL_TEST(taps_at) {
    const float fraction = n == 1   ? 0
                           : n == 2 ? nextafterf(1, 0)
                                    : (float)ulm_uniform(random, 0, 1);
    ulm_taps taps;
    k->taps_at(fraction, &taps);
    for (int tenths = 0; tenths <= 3; tenths++) {
        const double cycles = 0.1 * tenths, tolerances[] = {0.012, 0.05, 0.25};
        double complex wanted = 1;
        for (int order = 0; order < 3; order++, wanted *= 2 * M_PI * I * cycles) {
            double complex found = 0;
            for (size_t t = 0; t < ULM_TAPS; t++) {
                expect_same(k, taps.weight[order][2 * t + 1], taps.weight[order][2 * t], 0);
                found += taps.weight[order][2 * t] *
                         ulm_turn(cycles * ((double)t - ULM_TAPS_BEFORE - fraction));
            }
            expect_same(k, found, wanted, tolerances[order]);
        }
    }
}

static void random_taps(const ulm_kernels *k, ulm_random *random, ulm_taps taps[3]) {
    ULM_EACH_AXIS (axis)
        k->taps_at((float)ulm_uniform(random, 0, 1), &taps[axis]);
}

/* Differentiated along axes a and b; -1 for neither. */
static double complex tapped(const float complex *first, ulm_strides strides,
                             const ulm_taps taps[3], int a, int b) {
    double complex sum = 0;
    for (size_t z = 0; z < ULM_TAPS; z++)
        for (size_t y = 0; y < ULM_TAPS; y++)
            for (size_t x = 0; x < ULM_TAPS; x++)
                sum += first[x + y * strides.row + z * strides.plane] *
                       taps[0].weight[(a == 0) + (b == 0)][2 * x] *
                       taps[1].weight[(a == 1) + (b == 1)][2 * y] *
                       taps[2].weight[(a == 2) + (b == 2)][2 * z];
    return sum;
}

KERNEL_TEST(interpolate) {
    const ulm_strides strides = {ULM_TAPS + n, (ULM_TAPS + n) * 9};
    g_autofree float complex *volume =
        random_values(random, 7 * (strides.plane + strides.row) + ULM_TAPS);
    ulm_taps taps[3];
    ulm_local_shape shape;
    random_taps(k, random, taps);
    k->interpolate(volume, strides, taps, &shape);
    expect_same(k, shape.value, tapped(volume, strides, taps, -1, -1), 1e-5);
    ULM_EACH_AXIS (a) {
        expect_same(k, shape.slope[a], tapped(volume, strides, taps, a, -1), 1e-4);
        ULM_EACH_AXIS (b)
            expect_same(k, shape.curvature[a][b], tapped(volume, strides, taps, a, b), 1e-4);
    }
}

KERNEL_TEST(add_shifted) {
    enum { HEIGHT = 3, DEPTH = 2 };
    const size_t from_row = n + ULM_TAPS - 1, to_row = n + 7;
    const ulm_strides from_strides = {from_row, from_row * (HEIGHT + ULM_TAPS - 1)};
    g_autofree float complex *from =
        random_values(random, from_strides.plane * (DEPTH + ULM_TAPS - 1) + 15);
    g_autofree float complex *start = random_values(random, to_row * HEIGHT * DEPTH);
    g_autofree float complex *to = g_memdup2(start, to_row * HEIGHT * DEPTH * sizeof *start);
    g_autofree float *scratch = ulm_buffer(ULM_SHIFT_SCRATCH(n, (size_t)HEIGHT), sizeof *scratch);
    const ulm_shift shift = {.from = from,
                             .to = to,
                             .from_strides = from_strides,
                             .to_strides = {to_row, to_row * HEIGHT},
                             .size = {(int)n, HEIGHT, DEPTH},
                             .gain = 2 - 0.5F * I,
                             .scratch = scratch};
    ulm_taps taps[3];
    random_taps(k, random, taps);
    k->add_shifted(&shift, taps);
    for (size_t i = 0; i < to_row * HEIGHT * DEPTH; i++) {
        const size_t x = i % to_row, y = i / to_row % HEIGHT, z = i / to_row / HEIGHT;
        const float complex *first = from + x + y * from_row + z * from_strides.plane;
        expect_same(k, to[i],
                    start[i] + (x < n ? shift.gain * tapped(first, from_strides, taps, -1, -1) : 0),
                    1e-4);
    }
}

KERNEL_TEST(multiply_rows_and_sum_outer_products) {
    enum { OUTPUTS = 2 * ULM_CHANNEL_GROUP };
    const size_t inputs = 1 + random_below(random, 20);
    g_autofree float *in = (float *)random_values(random, (n * inputs + 1) / 2);
    g_autofree float *start = (float *)random_values(random, n * OUTPUTS / 2);
    g_autofree float *weights = (float *)random_values(random, inputs * OUTPUTS / 2);
    g_autofree float *out = g_memdup2(start, n * OUTPUTS * sizeof *out);
    g_autofree float *sums = g_memdup2(weights, inputs * OUTPUTS * sizeof *sums);
    g_autofree uint32_t *from = g_new(uint32_t, n), *to = g_new(uint32_t, n);
    for (size_t i = 0; i < n; i++) {
        from[i] = (uint32_t)random_below(random, n);
        to[i] = (uint32_t)(n - 1 - i);
    }
    const ulm_joined_rows rows = {in, out, from, to, n, inputs, OUTPUTS};
    k->sum_outer_products(&rows, sums);
    k->multiply_rows(&rows, weights);
    g_autofree double *products = g_new0(double, (n + inputs) * OUTPUTS);
    for (size_t pair = 0; pair < n; pair++)
        for (size_t w = 0; w < inputs * OUTPUTS; w++) {
            const double input = in[from[pair] * inputs + w / OUTPUTS];
            const size_t output = (size_t)to[pair] * OUTPUTS + w % OUTPUTS;
            products[output] += input * weights[w];
            products[n * OUTPUTS + w] += input * start[output];
        }
    for (size_t i = 0; i < n * OUTPUTS; i++)
        expect_same(k, out[i], start[i] + products[i], 1e-4);
    for (size_t w = 0; w < inputs * OUTPUTS; w++)
        expect_same(k, sums[w], weights[w] + products[n * OUTPUTS + w], 1e-4);
}
