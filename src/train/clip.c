#include "train/clip.h"

#include "base/memory.h"
#include "base/points.h"

#include <cblas.h>
#include <fftw3.h>

enum { HISS_STOCK = 4096, MOST_BUBBLES = 160 };

typedef struct {
    double at[3], velocity[3]; /* in the middle frame; voxels a frame */
    double amplitude, cycles, cycles_per_frame;
    bool ghost;
} bubble;

typedef struct {
    ulm_spectrum spectrum;
    ulm_canvas canvas;
    ulm_psf_sketch sketch;
    GArray *bubbles;
    double flicker;
    float *noise_gains;
    float complex *values, *volume, hiss[HISS_STOCK];
} studio;

static double either(ulm_random *random) {
    return ulm_random_bits(random) & 1 ? 1 : -1;
}

/* The clutter filter leaves a faint, still streak along a vessel. */
static void add_ghosts(studio *s, bubble like, const double step[3], ulm_random *r) {
    for (int along = -7; along <= 7 && s->bubbles->len < MOST_BUBBLES; along++) {
        bubble b = like;
        ULM_EACH_AXIS (k)
            b.at[k] += (along + ulm_uniform(r, -0.1, 0.1)) * step[k];
        b.amplitude *= sqrt(-log(ulm_uniform(r, 0, 1)));
        b.cycles = ulm_uniform(r, 0, 1);
        b.cycles_per_frame = 0.02 * ulm_normal(r);
        g_array_append_val(s->bubbles, b);
    }
}

static void add_vessel(studio *s, const double snr_db[2], double spacing, ulm_random *r) {
    const int *size = s->spectrum.box.size;
    double through[3], direction[3];
    ULM_EACH_AXIS (k) {
        through[k] = ulm_uniform(r, 0.2, 0.8) * (size[k] - 1);
        direction[k] = size[k] > 1 ? ulm_normal(r) : 0;
    }
    const double length = ulm_length(direction), radius = ulm_uniform(r, 0.05, 0.5);
    const double peak =
        ulm_uniform(r, 0, 1) < 0.7 ? ulm_log_uniform(r, 0.1, 1.2) : ulm_log_uniform(r, 0.02, 4);
    const double cycles_per_voxel = either(r) * ulm_uniform(r, 0.5, 1.3);
    for (double along = -size[ULM_X];
         (along -= spacing * log(ulm_uniform(r, 0, 1))) < size[ULM_X] &&
         s->bubbles->len < MOST_BUBBLES;) {
        const double speed = peak * ulm_uniform(r, 0.35, 1);
        bubble b = {.amplitude = pow(10, (snr_db[0] + snr_db[1] * ulm_normal(r)) / 20)};
        ULM_EACH_AXIS (k) {
            b.at[k] = through[k] + along * direction[k] / length +
                      (size[k] > 1 ? radius * ulm_uniform(r, -1, 1) : 0);
            b.velocity[k] = speed * direction[k] / length;
        }
        b.cycles = ulm_uniform(r, 0, 1);
        b.cycles_per_frame = cycles_per_voxel * b.velocity[ULM_Z] + 0.05 * speed * ulm_normal(r);
        g_array_append_val(s->bubbles, b);
    }
    bubble ghost = {.amplitude = pow(10, snr_db[0] / 20) * ulm_log_uniform(r, 0.02, 0.2),
                    .ghost = true};
    ULM_EACH_AXIS (k) {
        ghost.at[k] = through[k];
        direction[k] *= 2.5 / length;
    }
    if (ulm_random_bits(r) & 1)
        add_ghosts(s, ghost, direction, r);
}

static void add_bubbles(studio *s, const ulm_measured *measured, ulm_random *r) {
    double snr_db[2];
    snr_db[0] = measured                      ? measured->snr_db[0] + 2 * ulm_normal(r)
                : ulm_uniform(r, 0, 1) < 0.85 ? ulm_uniform(r, 16, 30)
                                              : ulm_uniform(r, 30, 40);
    snr_db[1] =
        measured ? measured->snr_db[1] * ulm_uniform(r, 0.7, 1.4) : ulm_log_uniform(r, 1.5, 8);
    const double spacing = ulm_log_uniform(r, 3.5, 14);
    for (uint64_t vessels = 1 + ulm_random_bits(r) % 5; vessels > 0; vessels--)
        add_vessel(s, snr_db, spacing * ulm_uniform(r, 0.7, 1.4), r);
    s->flicker = ulm_log_uniform(r, 0.01, 0.2);
}

/* The network is told of a PSF that was learned, and so is not quite right. */
static void sketch_psf(studio *s, ulm_random *random) {
    const ulm_box box = s->spectrum.box;
    for (size_t i = 0; i < ulm_box_voxels(box); i++)
        s->values[i] = s->spectrum.power[i];
    ulm_transform_box(box, FFTW_BACKWARD, s->values);
    const ulm_box near =
        ulm_box_grow((ulm_box){.size = {1, 1, 1}}, (int[]){4, box.size[ULM_Y] > 1 ? 4 : 0, 4});
    const ulm_canvas canvas = ulm_canvas_for(near, near.size);
    g_autofree float complex *table = ULM_BUFFER(float complex, canvas.length);
    ULM_EACH_ROW (near, y, z)
        for (int x = near.low[ULM_X]; x <= -near.low[ULM_X]; x++)
            table[ulm_canvas_index(&canvas, x, y, z)] = s->values[ulm_box_index(
                box, (x + box.size[0]) % box.size[0], (y + box.size[1]) % box.size[1],
                (z + box.size[2]) % box.size[2])];
    s->sketch = ulm_sketch_psf(&canvas, table);
    for (int i = 0; i < ULM_PSF_TRAITS; i++)
        s->sketch.traits[i] += (float)(0.05 * ulm_normal(random));
}

static void colour_noise(studio *s, ulm_random *random) {
    const size_t voxels = ulm_box_voxels(s->spectrum.box);
    const float likeness = (float)ulm_uniform(random, 0.7, 1.15); /* 1 after a matched filter */
    double total = 0;
    for (size_t i = 0; i < voxels; i++)
        total += s->noise_gains[i] = powf(s->spectrum.power[i], likeness);
    const double level = ulm_log_uniform(random, 0.7, 1.3);
    for (size_t i = 0; i < voxels; i++)
        s->noise_gains[i] = (float)sqrt(level * s->noise_gains[i] / total);
    for (size_t i = 0; i < HISS_STOCK; i++) {
        const double magnitude = sqrt(-log(ulm_uniform(random, 0, 1)));
        s->hiss[i] = i % 2 ? -s->hiss[i - 1]
                           : (float complex)(magnitude * ulm_turn(ulm_uniform(random, 0, 1)));
    }
}

/* The box is periodic, so a bubble sounds only while it is clear of the faces. */
static bool place(const bubble *b, ulm_box box, ulm_label *label) {
    bool inside = true;
    ULM_EACH_AXIS (k) {
        const double at = b->at[k] + (label->frame - (ULM_CLIP_FRAMES - 1) / 2.0) * b->velocity[k];
        inside &= box.size[k] == 1 || (at > 2 && at < box.size[k] - 3);
        label->at[k] = (float)at;
    }
    return inside;
}

/* Each bubble's spectrum is a plane's times a line's, so their sum is a matrix product. */
static void sum_echoes(studio *s, int frame, ulm_random *random, GArray *labels) {
    const int *size = s->spectrum.box.size, area = size[ULM_X] * size[ULM_Y];
    g_autofree float complex *planes = g_new(float complex, (size_t)area *MOST_BUBBLES);
    float complex lines[3][MOST_BUBBLES][64];
    int count = 0;
    for (guint i = 0; i < s->bubbles->len; i++) {
        const bubble *b = &g_array_index(s->bubbles, bubble, i);
        ulm_label label = {.frame = frame};
        if (!place(b, s->spectrum.box, &label))
            continue;
        const double amplitude = b->amplitude * exp(s->flicker * ulm_normal(random));
        const float complex echo =
            (float complex)(amplitude * ulm_turn(b->cycles + frame * b->cycles_per_frame));
        ULM_EACH_AXIS (k)
            for (int f = 0; f < size[k]; f++)
                lines[k][count][f] = cexpf(-I * (float)ulm_frequency(f, size[k]) * label.at[k]);
        for (int y = 0; y < size[ULM_Y]; y++)
            for (int x = 0; x < size[ULM_X]; x++)
                planes[count * area + y * size[ULM_X] + x] =
                    echo * lines[ULM_Y][count][y] * lines[ULM_X][count][x];
        count++;
        label.log2_power = (float)(2 * log2(amplitude));
        if (!b->ghost)
            g_array_append_val(labels, label);
    }
    cblas_cgemm(CblasColMajor, CblasNoTrans, CblasTrans, area, size[ULM_Z], count,
                &(float complex){1}, planes, area, lines[ULM_Z], 64, &(float complex){0}, s->values,
                area);
}

static void shoot(studio *s, int frame, ulm_random *random, ulm_clip *clip) {
    const ulm_box box = s->spectrum.box;
    sum_echoes(s, frame, random, clip->labels);
    for (size_t i = 0; i < ulm_box_voxels(box); i++)
        s->values[i] = s->values[i] * s->spectrum.power[i] +
                       s->noise_gains[i] * s->hiss[ulm_random_bits(random) % HISS_STOCK];
    ulm_transform_box(box, FFTW_BACKWARD, s->values);
    ULM_EACH_ROW (box, y, z)
        memcpy(s->volume + ulm_canvas_index(&s->canvas, 0, y, z),
               s->values + ulm_box_index(box, 0, y, z),
               (size_t)box.size[ULM_X] * sizeof *s->values);
    ULM_EACH_ROW (box, y, z)
        for (int x = 0; x < box.size[ULM_X]; x++)
            if (ulm_power(s->values[ulm_box_index(box, x, y, z)]) > ULM_NETWORK_FLOOR)
                ulm_add_features(&s->canvas, s->volume, ulm_key_of(x, y, z, frame), &s->sketch,
                                 &clip->features);
}

ulm_clip ulm_random_clip(const ulm_measured *measured, ulm_random *random) {
    studio s = {.spectrum = ulm_random_spectrum(measured, random), .bubbles = ULM_ARRAY(bubble)};
    const ulm_box box = s.spectrum.box;
    s.canvas = ulm_canvas_for(box, box.size);
    s.volume = ULM_BUFFER(float complex, s.canvas.length);
    s.values = ULM_BUFFER(float complex, ulm_box_voxels(box));
    s.noise_gains = ULM_BUFFER(float, ulm_box_voxels(box));
    add_bubbles(&s, measured, random);
    sketch_psf(&s, random);
    colour_noise(&s, random);
    ulm_clip clip = {ulm_site_rows_new(ULM_FEATURES), ULM_ARRAY(ulm_label), box.size[ULM_Y] == 1};
    for (int frame = 0; frame < ULM_CLIP_FRAMES; frame++)
        shoot(&s, frame, random, &clip);
    ulm_spectrum_clear(&s.spectrum);
    g_array_unref(s.bubbles);
    g_free(s.volume);
    g_free(s.values);
    g_free(s.noise_gains);
    return clip;
}

void ulm_clip_clear(ulm_clip *clip) {
    ulm_site_rows_clear(&clip->features);
    g_clear_pointer(&clip->labels, g_array_unref);
}
