#include "sweep/speckle.h"

#include "base/memory.h"

#include <string.h>

enum { PATCH = ULM_SPECKLE_PATCH, MARGIN = 4, FAR = 20, SAMPLES = 1 << 15, MEAN_REACH = 4 };

/* The sum of a patch's products must fit 32 bits. */
static const float unit = 700, largest = 1.5F;

/* Pixel number `i` of a sample spread over the sweep; NULL unless it is live up to FAR on. */
static const float *sample(const ulm_sweep_frames *frames, size_t i) {
    const size_t pixels = ulm_sweep_pixels(frames), width = (size_t)frames->grid.size[ULM_X];
    const size_t at = i * 2654435761U % (pixels * frames->count), pixel = at % pixels;
    const bool inside = pixel % width + FAR < width && pixel + FAR * width < pixels;
    const bool *live = frames->live + pixel;
    return inside && *live && live[FAR] && live[FAR * width] ? frames->pixels + at : NULL;
}

/* Envelopes lean to the bright side, and their logarithms to the dark one. */
static bool looks_compressed(const ulm_sweep_frames *frames) {
    const size_t down = FAR * (size_t)frames->grid.size[ULM_X];
    bool bytes = true, negative = false;
    double lean = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        const float *p = sample(frames, i);
        if (!p)
            continue;
        bytes &= *p <= 255 && *p == floorf(*p);
        negative |= *p < 0;
        const float low = fminf(*p, fminf(p[FAR], p[down])), sum = *p + p[FAR] + p[down];
        const float high = fmaxf(*p, fmaxf(p[FAR], p[down])), middle = sum - low - high;
        lean += high > low ? (high + low - 2 * middle) / (high - low) : 0;
    }
    return bytes || negative || lean < 0;
}

/* The mean difference between logarithms `lag` values apart. */
static double difference(const ulm_sweep_frames *frames, bool compressed, size_t lag) {
    double sum = 0, count = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        const float *p = sample(frames, i);
        if (!p || (!compressed && !(*p > 0 && p[lag] > 0)))
            continue;
        sum += fabsf(compressed ? *p - p[lag] : logf(*p / p[lag]));
        count++;
    }
    return sum / fmax(count, 1);
}

ulm_speckle_style ulm_speckle_style_of(const ulm_sweep_frames *frames, ulm_pixel_scale scale) {
    const bool compressed =
        scale == ULM_PIXELS_AUTO ? looks_compressed(frames) : scale == ULM_PIXELS_LOG;
    const size_t strides[2] = {1, (size_t)frames->grid.size[ULM_X]};
    const double far = difference(frames, compressed, FAR * strides[1]);
    /* Two independent Rayleigh envelopes differ by ln 2 nepers on average. */
    ulm_speckle_style style = {compressed ? M_LN2 / fmax(far, 1e-30) : 0};
    for (int k = 0; k < 2; k++) {
        size_t lag = 1;
        while (lag < FAR && difference(frames, compressed, lag * strides[k]) < 0.75 * far)
            lag++;
        style.bin[k] = MAX(MIN((int)lag / 2, frames->grid.size[2 * k] / (3 * PATCH)), 1);
    }
    return style;
}

static size_t pixels_of(const ulm_speckle *s) {
    return (size_t)s->size[0] * (size_t)s->size[1];
}

static size_t start_of(const ulm_speckle *s, const ulm_speckle_patch *patch, int row) {
    return (size_t)(patch->corner[1] + row) * (size_t)s->size[0] + (size_t)patch->corner[0];
}

float ulm_speckle_correlation(const ulm_speckle *s, size_t frame, size_t other, size_t patch,
                              int dx, int dz) {
    const ulm_speckle_patch *p = &s->patches[patch];
    const int x = p->corner[0] + dx, z = p->corner[1] + dz, width = s->size[0];
    if (!p->live || x < 0 || z < 0 || x + PATCH > width || z + PATCH > s->size[1])
        return NAN;
    const int16_t *a = s->values + frame * pixels_of(s) + start_of(s, p, 0);
    const int16_t *b = s->values + other * pixels_of(s) + z * width + x;
    int32_t ab = 0, bb = 0;
    for (int row = 0; row < PATCH; row++, a += width, b += width)
#pragma GCC unroll 1 /* so that it is vectorized instead */
        for (int i = 0; i < PATCH; i++) {
            ab += a[i] * b[i];
            bb += b[i] * b[i];
        }
    const float norm = s->traits[frame * s->n_patches + patch].contrast * unit * PATCH;
    return bb > 0 && norm > 0 ? (float)ab / (norm * sqrtf((float)bb)) : NAN;
}

/* Sums the live pixels of each bin, as envelopes; or counts them, if `pixels` is NULL. */
static void merge(const ulm_sweep_frames *frames, const float *pixels, ulm_speckle_style style,
                  const ulm_speckle *s, float *out) {
    const size_t count = ulm_sweep_pixels(frames);
    g_autofree float *row = g_new0(float, (size_t)frames->grid.size[ULM_X]);
    float top = -INFINITY;
    for (size_t i = 0; pixels && style.nepers > 0 && i < count; i++)
        top = MAX(top, frames->pixels[i]);
    memset(out, 0, pixels_of(s) * sizeof *out);
    for (int z = 0; z < s->size[1] * style.bin[1]; z++) {
        float *to = out + z / style.bin[1] * s->size[0];
        const size_t i = (size_t)z * (size_t)frames->grid.size[ULM_X];
        const size_t bin = (size_t)style.bin[0], used = (size_t)s->size[0] * bin;
        for (size_t x = 0; x < used && (!pixels || style.nepers > 0); x++)
            row[x] = pixels ? expf(CLAMP((pixels[i + x] - top) * (float)style.nepers, -15, 15)) : 1;
        const float *from = !pixels || style.nepers > 0 ? row : pixels + i;
        const uint8_t *live = (const uint8_t *)frames->live + i;
        for (size_t b = 0; b < bin; b++)
            for (size_t x = 0, width = (size_t)s->size[0]; x < width; x++)
                to[x] += (float)live[x * bin + b] * from[x * bin + b];
    }
}

/* Gives the image lightly smoothed, for interpolation's sake, and its local mean. Neither is
 * normalized. */
static void smooth(const ulm_speckle *s, float *image, float *mean) {
    const int size[3] = {s->size[0], 1, s->size[1]};
    const size_t count = pixels_of(s), strides[2] = {1, (size_t)s->size[0]};
    for (int k = 0; k < 2; k++) {
        memcpy(mean, image, count * sizeof *mean);
        ulm_sum_around(mean, size, (int[]){strides[k] == 1, 0, strides[k] > 1});
        for (size_t i = 0; i < count; i++)
            image[i] += mean[i];
    }
    memcpy(mean, image, count * sizeof *mean);
    for (int pass = 0; pass < 2; pass++)
        ulm_sum_around(mean, size, (int[]){MEAN_REACH, 0, MEAN_REACH});
}

static void describe(ulm_speckle *s, size_t frame, size_t patch, const float *mean) {
    const int16_t *values = s->values + frame * pixels_of(s);
    double dimness = 0, level = 0, power = 0, squares = 0, cubes = 0;
    for (int row = 0; row < PATCH; row++) {
        const size_t start = start_of(s, &s->patches[patch], row);
        for (size_t i = start; i < start + PATCH; i++) {
            squares += values[i] * values[i];
            cubes += values[i] * values[i] * values[i];
        }
        for (size_t i = start + 2; i < start + PATCH; i += 4) {
            dimness += mean[i] > 0 ? 1 / ulm_square(mean[i]) : 0;
            level += mean[i];
            power += ulm_square(mean[i]);
        }
    }
    const double area = PATCH * PATCH, spread = sqrt(squares / area);
    ulm_speckle_traits *t = &s->traits[frame * s->n_patches + patch];
    if (!(spread > 0.01 * unit && level > 0))
        return;
    *t = (ulm_speckle_traits){(float)(dimness / (area / 4)),
                              (float)sqrt(fmax(power * area / 4 / ulm_square(level) - 1, 0)),
                              (float)(spread / unit), (float)(cubes / area / pow(spread, 3))};
    for (int k = 0; k < 2; k++)
        t->grain[k] = ulm_speckle_correlation(s, frame, frame, patch, k == 0, k == 1);
}

static size_t lay_patches(ulm_speckle *s, const double origin_m[2], const float *coverage,
                          float full) {
    int along[2];
    for (int k = 0; k < 2; k++)
        along[k] = MAX((s->size[k] - 2 * MARGIN + PATCH / 2) / PATCH, 2);
    s->n_rows = (size_t)along[1];
    s->n_patches = (size_t)along[0] * s->n_rows;
    s->patches = g_new0(ulm_speckle_patch, s->n_patches);
    size_t live = 0;
    for (int i = 0; i < (int)s->n_patches; i++) {
        ulm_speckle_patch *p = &s->patches[i];
        const int place[2] = {i % along[0], i / along[0]};
        for (int k = 0; k < 2; k++) {
            p->corner[k] = MARGIN + (s->size[k] - 2 * MARGIN - PATCH) * place[k] / (along[k] - 1);
            p->at_m[2 * k] = origin_m[k] + (p->corner[k] + (PATCH - 1) / 2.0) * s->step_m[k];
        }
        float covered = 0;
        for (int at = 0; at < PATCH * PATCH; at++)
            covered += coverage[start_of(s, p, at / PATCH) + (size_t)at % PATCH];
        p->row = (size_t)place[1];
        p->live = covered > 0.9F * full * PATCH * PATCH;
        live += p->live;
    }
    return live;
}

ulm_status ulm_speckle_new(const ulm_sweep_frames *frames, ulm_speckle_style style, ulm_speckle *s,
                           ulm_error *err) {
    const ulm_grid *grid = &frames->grid;
    double origin_m[2];
    *s = (ulm_speckle){.frames = frames->count};
    ulm_sweep_landmark(grid, ULM_SWEEP_CENTRE, s->centre_m);
    for (int k = 0; k < 2; k++) {
        s->size[k] = grid->size[2 * k] / style.bin[k];
        s->step_m[k] = grid->step_m[2 * k] * style.bin[k];
        origin_m[k] = ulm_grid_at(grid, 2 * k, (style.bin[k] - 1) / 2.0);
    }
    if (MIN(s->size[0], s->size[1]) < ULM_SPECKLE_LEAST || frames->count < 3)
        return ulm_refuse(err,
                          "%zu frames of %d x %d pixels are too few to follow: it takes 3 of %d "
                          "x %d",
                          frames->count, s->size[0], s->size[1], ULM_SPECKLE_LEAST,
                          ULM_SPECKLE_LEAST);
    const size_t count = pixels_of(s);
    g_autofree float *work = ULM_BUFFER(float, 5 * count);
    float *image = work, *mean = work + count, *cover = mean + count, *near = cover + count,
          *around = near + count;
    merge(frames, NULL, style, s, cover);
    if (lay_patches(s, origin_m, cover, (float)(style.bin[0] * style.bin[1])) < 4)
        return ulm_refuse(err, "too little of the image changes from frame to frame to follow it");
    memcpy(near, cover, count * sizeof *near);
    smooth(s, near, around);
    s->values = ULM_BUFFER(int16_t, count * s->frames);
    s->traits = g_new0(ulm_speckle_traits, s->frames * s->n_patches);
    for (size_t f = 0; f < s->frames; f++) {
        merge(frames, frames->pixels + f * ulm_sweep_pixels(frames), style, s, image);
        smooth(s, image, mean);
        int16_t *values = s->values + f * count;
        for (size_t i = 0; i < count; i++) { /* in two loops, which can be vectorized */
            mean[i] /= around[i] + 1e-9F;
            image[i] = unit * (image[i] / (near[i] * mean[i]) - 1);
        }
        for (size_t i = 0; i < count; i++) {
            const float excess = cover[i] > 0 && image[i] >= -unit ? image[i] : 0;
            values[i] = (int16_t)MIN(excess, unit * largest);
        }
        for (size_t p = 0; p < s->n_patches; p++)
            describe(s, f, p, mean);
    }
    return ULM_OK;
}

void ulm_speckle_clear(ulm_speckle *speckle) {
    g_free(speckle->values);
    g_free(speckle->patches);
    g_free(speckle->traits);
    *speckle = (ulm_speckle){0};
}
