#include "simulate/simulator.h"

#include "base/memory.h"
#include "base/random.h"
#include "kernels/kernels.h"

enum { HISS_STOCK = 1 << 16 };

static const double unit_peak = 100;

/* Chebyshev's nodes: a cubic through these poses gives any other. */
static double pose_at(int pose) {
    return cos(M_PI * (pose + 0.5) / ULM_TISSUE_POSES);
}

static double gain_for(const ulm_scanner *scanner, float complex *scratch) {
    const size_t length = ulm_frame_samples(&scanner->acquisition);
    double centre_m[3];
    ULM_EACH_AXIS (k)
        centre_m[k] = (scanner->scene->region_m[k][0] + scanner->scene->region_m[k][1]) / 2;
    ulm_add_echo(scanner, centre_m, (double[3]){0}, 1, scratch);
    float peak = 1e-20F;
    for (size_t i = 0; i < length; i++) {
        peak = MAX(peak, ulm_power(scratch[i]));
        scratch[i] = 0;
    }
    return unit_peak / sqrtf(peak);
}

static void make_tissue(const ulm_scanner *scanner, float complex *poses) {
    const ulm_scene *scene = scanner->scene;
    const ulm_acquisition *a = &scanner->acquisition;
    const size_t length = ulm_frame_samples(a);
    const double *depths_m = scene->region_m[ULM_Z];
    ulm_random random = ulm_random_stream((uint64_t)scene->seed, ULM_TISSUE_STREAM);
    for (int i = 0; i < scene->tissue_scatterers; i++) {
        double at_m[3];
        ULM_EACH_AXIS (k)
            at_m[k] = ulm_uniform(&random, scene->region_m[k][0], scene->region_m[k][1]);
        const double strength = ulm_normal(&random);
        const double push_m =
            scene->tissue_motion_m * (at_m[ULM_Z] - depths_m[0]) / (depths_m[1] - depths_m[0]);
        for (int p = 0; p < ULM_TISSUE_POSES; p++) {
            const double moved_m[3] = {at_m[0] + 0.3 * push_m * pose_at(p), at_m[1],
                                       at_m[2] + push_m * pose_at(p)};
            ulm_add_echo(scanner, moved_m, (double[3]){0}, strength, poses + (size_t)p * length);
        }
    }
    double energy = 1e-30, heard = 0;
    for (size_t i = 0; i < length; i++)
        energy += ulm_power(poses[i]);
    for (size_t trace = 0; trace < a->n_waves * a->n_elements; trace++)
        heard += scanner->hears[trace] ? (double)a->n_samples : 0;
    const float scale = (float)(unit_peak * pow(10, scene->tissue_db / 20) / sqrt(energy / heard));
    for (size_t i = 0; i < ULM_TISSUE_POSES * length; i++)
        poses[i] *= scale;
}

/* Each noise sample is the sum of two drawn from this stock, ten times faster than drawing anew. */
static void make_hiss(const ulm_scene *scene, float complex *hiss) {
    ulm_random random = ulm_random_stream((uint64_t)scene->seed, ULM_HISS_STREAM);
    const double sigma = unit_peak * pow(10, scene->noise_db / 20) / 2;
    for (size_t i = 0; i < HISS_STOCK; i += 2) {
        const double real = ulm_normal(&random);
        hiss[i] = (float complex)(sigma * (real + I * ulm_normal(&random)));
        hiss[i + 1] = -hiss[i];
    }
}

ulm_simulator ulm_simulator_new(const ulm_scanner *scanner, const GArray *truth) {
    const size_t length = ulm_frame_samples(&scanner->acquisition);
    ulm_simulator s = {scanner, truth, 0,
                       ulm_buffer(ULM_TISSUE_POSES * length, sizeof(float complex)),
                       ULM_BUFFER(float complex, HISS_STOCK)};
    s.gain = gain_for(scanner, s.poses);
    make_tissue(scanner, s.poses);
    make_hiss(scanner->scene, s.hiss);
    return s;
}

void ulm_simulator_clear(ulm_simulator *s) {
    g_free(s->poses);
    g_free(s->hiss);
}

static void fill_background(const ulm_simulator *s, size_t frame, float complex *samples) {
    const ulm_scene *scene = s->scanner->scene;
    const ulm_acquisition *a = &s->scanner->acquisition;
    const size_t length = ulm_frame_samples(a);
    const double beat = sin(2 * M_PI * ULM_HEART_RATE_HZ * (double)frame / scene->frame_rate_hz);
    float mix[ULM_TISSUE_POSES];
    for (int p = 0; p < ULM_TISSUE_POSES; p++) {
        double lagrange = 1;
        for (int q = 0; q < ULM_TISSUE_POSES; q++)
            lagrange *= q == p ? 1 : (beat - pose_at(q)) / (pose_at(p) - pose_at(q));
        mix[p] = (float)lagrange;
    }
    ulm_best_kernels()->blur(s->poses, length, mix, ULM_TISSUE_POSES, length, samples);
    ulm_random random = ulm_random_stream((uint64_t)scene->seed, ULM_NOISE_STREAM + frame);
    for (size_t trace = 0; trace < a->n_waves * a->n_elements; trace++)
        for (size_t i = 0; i < a->n_samples && s->scanner->hears[trace]; i++) {
            const uint64_t bits = ulm_random_bits(&random);
            samples[trace * a->n_samples + i] +=
                s->hiss[bits % HISS_STOCK] + s->hiss[(bits >> 32) % HISS_STOCK];
        }
}

static size_t first_row_of(const GArray *truth, size_t frame) {
    size_t low = 0;
    for (size_t high = truth->len; low < high;) {
        const size_t middle = (low + high) / 2;
        if (g_array_index(truth, ulm_truth_row, middle).frame < (int64_t)frame)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ulm_simulate_frame(const ulm_simulator *s, size_t frame, float complex *samples) {
    const ulm_acquisition *a = &s->scanner->acquisition;
    fill_background(s, frame, samples);
    for (size_t i = first_row_of(s->truth, frame), end = first_row_of(s->truth, frame + 1); i < end;
         i++) {
        const ulm_truth_row *row = &g_array_index(s->truth, ulm_truth_row, i);
        ulm_add_echo(s->scanner, row->position_m, row->velocity_m_s, row->strength * s->gain,
                     samples);
    }
    for (size_t k = 0; a->is_rf && k < a->n_samples; k++) {
        const double time_s = a->first_sample_s + (double)k / a->sampling_frequency_hz;
        const float complex carrier = (float complex)ulm_turn(a->center_frequency_hz * time_s);
        for (size_t i = k; i < ulm_frame_samples(a); i += a->n_samples)
            samples[i] *= carrier;
    }
}
