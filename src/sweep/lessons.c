#include "sweep/lessons.h"

#include "base/points.h"
#include "sweep/learned.h"
#include "sweep/phantom.h"

typedef struct {
    size_t patches;
    float *features, *targets;
} lesson;

static void clear_lesson(void *l) {
    g_free(((lesson *)l)->features);
    g_free(((lesson *)l)->targets);
}

GArray *ulm_lessons_new(void) {
    GArray *lessons = ULM_ARRAY(lesson);
    g_array_set_clear_func(lessons, clear_lesson);
    return lessons;
}

void ulm_lessons_add(GArray *lessons, const ulm_links *links, const ulm_curve_row *curve,
                     const ulm_affine *poses) {
    const ulm_speckle *s = links->speckle;
    for (guint i = 0; i < links->all->len; i++) {
        const ulm_frame_link *link = ulm_link_at(links, i);
        const ulm_affine between = ulm_rigid_between(&poses[link->later], &poses[link->earlier]);
        const lesson l = {s->n_patches, g_new(float, s->n_patches *ULM_SIGHTING_FEATURES),
                          g_new(float, s->n_patches)};
        ulm_learned_features(links, link, l.features);
        for (size_t p = 0; p < s->n_patches; p++)
            l.targets[p] = isnan(link->sightings[p].peak)
                               ? NAN
                               : (float)ulm_curve_at(curve, &s->patches[p], &between).likeness;
        g_array_append_val(lessons, l);
    }
}

static ulm_sweep_scene random_scene(ulm_random *random) {
    const double pixel_m = 1e-4;
    ulm_sweep_scene scene = {ULM_SWEEP_STRAIGHT,   .frames = 16,
                             .rate_hz = 40,        .unevenness = 0.7,
                             .pixels = {200, 200}, .pixel_m = pixel_m,
                             .tremor = {0.3, 0.4}, .wavelength_m = 2 * pixel_m};
    scene.structures = (int)fmax(ulm_uniform(random, -3, 8), 0);
    scene.resolution_m[ULM_X] = pixel_m * ulm_uniform(random, 2.5, 7);
    scene.resolution_m[ULM_Y] = pixel_m * ulm_uniform(random, 7, 14);
    scene.resolution_m[ULM_Z] = pixel_m * ulm_uniform(random, 1.8, 5);
    scene.length_m = scene.frames * scene.resolution_m[ULM_Y] * ulm_uniform(random, 0.04, 0.4);
    scene.snr_db = ulm_uniform(random, 14, 40);
    scene.shape_db = ulm_uniform(random, -25, 8);
    scene.shape_db *= ulm_uniform(random, 0, 1) < 0.7;
    return scene;
}

static void simulate_one(GArray *lessons, ulm_random *random) {
    const ulm_sweep_scene scene = random_scene(random);
    g_auto(ulm_sweep_frames) frames = {0};
    g_auto(ulm_sweep_result) truth = {0};
    g_auto(ulm_speckle) speckle = {0};
    ulm_error ignored;
    ulm_phantom_sweep(&scene, ulm_random_bits(random), &frames, &truth);
    /* Compression is never undone exactly. */
    const float power = (float)exp(0.08 * ulm_normal(random));
    for (size_t i = 0; i < frames.count * ulm_sweep_pixels(&frames); i++)
        frames.pixels[i] = powf(frames.pixels[i], power);
    if (ulm_speckle_new(&frames, (ulm_speckle_style){0, {1, 1}}, &speckle, &ignored) != ULM_OK)
        return;
    g_auto(ulm_links) links = ulm_links_new(&speckle);
    g_autofree ulm_curve_row *curve = g_new(ulm_curve_row, speckle.n_rows);
    for (size_t p = 0; p < speckle.n_patches; p++) {
        const double depth_m = speckle.patches[p].at_m[ULM_Z];
        curve[speckle.patches[p].row] =
            ulm_curve_of_width(depth_m, ulm_phantom_width(&scene, depth_m), scene.wavelength_m);
    }
    ulm_lessons_add(lessons, &links, curve, truth.poses);
}

void ulm_lessons_simulate(GArray *lessons, uint64_t seed, int sweeps) {
    for (int i = 0; i < sweeps; i++) {
        ulm_random random = ulm_random_stream(~seed, (uint64_t)i);
        simulate_one(lessons, &random);
    }
}

double ulm_lessons_loss(const GArray *lessons, ulm_random *random, const float *parameters,
                        float *gradients) {
    enum { IN_A_CLIP = 4 };
    double loss = 0;
    for (int i = 0; i < IN_A_CLIP; i++) {
        const lesson *l = &g_array_index(lessons, lesson, ulm_random_bits(random) % lessons->len);
        loss += ulm_learned_loss(l->features, l->targets, l->patches, parameters, gradients);
    }
    return loss / IN_A_CLIP;
}
