#include "train/reflectivity.h"

#include "restore/denoiser.h"
#include "restore/unrolled.h"

enum { MOST_LESIONS = 5 };

typedef struct {
    double centre[3], radii[3], power;
} lesion;

static double from_db(ulm_random *random, double low, double high) {
    return pow(10, ulm_uniform(random, low, high) / 10);
}

/* Speckle of the given power, with ellipsoids that are darker or brighter. */
static void draw_tissue(ulm_random *random, ulm_box box, double power, int lane,
                        ulm_lanes *images) {
    lesion lesions[MOST_LESIONS];
    const size_t count = ulm_random_bits(random) % (MOST_LESIONS + 1);
    for (lesion *l = lesions; l < lesions + count; l++) {
        const double size = 3 * from_db(random, 0, 9);
        l->power = power * (ulm_random_bits(random) % 2 ? from_db(random, -60, -20)
                                                        : from_db(random, -20, 15));
        ULM_EACH_AXIS (k) {
            l->centre[k] = ulm_uniform(random, 0, box.size[k] - 1);
            l->radii[k] = size * from_db(random, -1.5, 1.5);
        }
    }
    ULM_EACH_ROW (box, y, z)
        for (int x = 0; x < box.size[0]; x++) {
            double here = power;
            for (const lesion *l = lesions; l < lesions + count; l++)
                if (ulm_square((x - l->centre[0]) / l->radii[0]) +
                        ulm_square((y - l->centre[1]) / l->radii[1]) +
                        ulm_square((z - l->centre[2]) / l->radii[2]) <
                    1)
                    here = l->power;
            images[ulm_box_index(box, x, y, z)].frame[lane] =
                (float)sqrt(here) * ulm_complex_normal(random);
        }
}

/* A point between voxels shares itself among them, with any phase. */
static void draw_points(ulm_random *random, ulm_box box, double power, int lane,
                        ulm_lanes *images) {
    const double count = (double)ulm_box_voxels(box) * from_db(random, -36, -20);
    for (int i = 0; i + ulm_uniform(random, 0, 1) < count; i++) {
        const double amplitude = sqrt(power * from_db(random, 0, 40));
        double at[3];
        ULM_EACH_AXIS (k)
            at[k] = ulm_uniform(random, 0, box.size[k] - 1);
        for (int corner = 0; corner < 8; corner++) {
            double share = amplitude;
            int voxel[3];
            ULM_EACH_AXIS (k) {
                voxel[k] = (int)at[k] + (corner >> k & 1);
                share *= fmax(1 - fabs(voxel[k] - at[k]), 0);
            }
            if (share > 0)
                images[ulm_box_index(box, voxel[0], voxel[1], voxel[2])].frame[lane] +=
                    (float complex)(share * ulm_turn(ulm_uniform(random, 0, 1)));
        }
    }
}

static ulm_lanes *draw_images(ulm_random *random, ulm_box box, double lowest_db,
                              double highest_db) {
    ulm_lanes *images = ULM_BUFFER(ulm_lanes, ulm_box_voxels(box));
    ULM_EACH_LANE (l) {
        const double power = from_db(random, lowest_db, highest_db);
        draw_tissue(random, box, power, l, images);
        draw_points(random, box, fmax(power, 0.1), l, images);
    }
    return images;
}

static ulm_lanes *draw_noise(ulm_random *random, size_t count) {
    ulm_lanes *noise = ULM_BUFFER(ulm_lanes, count);
    ulm_lanes_draw_noise(random, count, noise);
    return noise;
}

static double denoising_lesson(ulm_random *random, const float *parameters, float *gradients) {
    const ulm_box box = ulm_random_bits(random) % 3 ? (ulm_box){.size = {48, 1, 48}}
                                                    : (ulm_box){.size = {14, 14, 14}};
    g_autofree ulm_lanes *clean = draw_images(random, box, -25, 25),
                         *noisy = draw_noise(random, ulm_box_voxels(box));
    ulm_lanes_add(noisy, ulm_in_all_lanes(1), clean, ulm_box_voxels(box), noisy);
    return ulm_denoiser_loss(parameters, box, noisy, clean, gradients);
}

/* A small linear probe that sends one plane wave. Its wavelength is 1 mm. */
static ulm_beamform_job draw_probe(ulm_random *random, ulm_acquisition *a) {
    const double pitch_m = ulm_uniform(random, 0.5e-3, 1.4e-3),
                 step_m = ulm_uniform(random, 0.2e-3, 0.5e-3);
    *a = (ulm_acquisition){24,
                           1,
                           1024,
                           .sound_speed_m_s = ULM_USUAL_SOUND_SPEED,
                           4 * 1.54e6,
                           .is_rf = true,
                           .center_frequency_hz = 1.54e6,
                           NAN,
                           NAN};
    ulm_acquisition_allocate(a);
    for (size_t e = 0; e < a->n_elements; e++)
        a->elements[e] =
            (ulm_element){{((double)e - 11.5) * pitch_m}, {0.9 * pitch_m, 0.9 * pitch_m}};
    const ulm_grid grid = {{-15.5 * step_m, 0, 24 * pitch_m * ulm_uniform(random, 0.4, 1.5)},
                           {step_m, step_m, step_m},
                           {32, 1, 32}};
    return (ulm_beamform_job){a, grid, {.f_number = 0.3}};
}

static double solving_lesson(ulm_random *random, const float *parameters, float *gradients) {
    g_auto(ulm_acquisition) a = {0};
    const ulm_beamform_job job = draw_probe(random, &a);
    g_auto(ulm_compounding) compounding = ulm_compounding_new(&a, &job.options.compounding);
    ulm_das das = ulm_das_new(&job, &compounding, ulm_baseband_for_sums(&job, 8), 1);
    das.groups = 1;
    memset(das.heard, true, a.n_elements);
    ulm_pulse pulse = {.half_band_hz = ulm_half_band(&job)};
    const double bandwidth_hz = a.center_frequency_hz * ulm_uniform(random, 0.45, 0.85);
    for (int i = 0; i < ULM_SPECTRUM_POINTS; i++)
        pulse.power[i] =
            exp(-8 * M_LN2 * ulm_square(ulm_spectrum_offset(&pulse, i) / bandwidth_hz));
    g_auto(ulm_echo_model) model = ulm_echo_model_new(&das, &pulse);
    g_autofree ulm_lanes *truth = draw_images(random, model.box, -15, 20),
                         *echoes = draw_noise(random, model.shot_samples);
    g_autofree ulm_lanes *b = ULM_BUFFER(ulm_lanes, model.voxels);
    ulm_model_echoes(&model, truth, das.samples);
    ulm_lanes_add(echoes, ulm_in_all_lanes(1), das.samples, model.shot_samples, echoes);
    ulm_model_adjoint(&model, echoes, b);
    const double loss =
        ulm_unrolled_loss(&(ulm_problem){&model, b, .parameters = parameters}, truth, gradients);
    ulm_das_clear(&das);
    return loss;
}

double ulm_restorer_loss(ulm_random *random, const float *parameters, float *gradients) {
    return (ulm_random_bits(random) % 8 ? denoising_lesson : solving_lesson)(random, parameters,
                                                                             gradients);
}
