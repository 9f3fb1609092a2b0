#include "simulate/simulator.h"

#include "base/memory.h"
#include "base/random.h"
#include "kernels/kernels.h"
#include "simulate/body.h"
#include "simulate/flow.h"
#include "simulate/shell.h"

enum { HISS_STOCK = 1 << 16 };

static const double unit_peak = 100;

/* Chebyshev's nodes: a cubic through these poses gives any other. */
static double pose_at(int pose) {
    return cos(M_PI * (pose + 0.5) / ULM_TISSUE_POSES);
}

static double gain_for(const ulm_scanner *scanner, float complex *scratch) {
    const size_t length = ulm_frame_samples(&scanner->acquisition);
    ulm_scatterer unit = {.strength = 1};
    ULM_EACH_AXIS (k)
        unit.position_m[k] = (scanner->scene->region_m[k][0] + scanner->scene->region_m[k][1]) / 2;
    ulm_add_echo(scanner, &unit, scratch);
    float peak = 1e-20F;
    for (size_t i = 0; i < length; i++) {
        peak = MAX(peak, ulm_power(scratch[i]));
        scratch[i] = 0;
    }
    return unit_peak / sqrtf(peak);
}

static void add_specks(const ulm_simulator *s, size_t count, double time_s, double beat,
                       float complex *samples) {
    for (size_t i = 0; i < count; i++) {
        const ulm_speck *speck = &g_array_index(s->specks, ulm_speck, i);
        ulm_scatterer scatterer = {.strength = speck->strength};
        ulm_speck_at(s->scanner->scene, speck, time_s, beat, scatterer.position_m);
        ulm_add_echo(s->scanner, &scatterer, samples);
    }
}

static double tissue_rms(const ulm_scene *scene) {
    return unit_peak * pow(10, scene->tissue_db / 20);
}

static void make_tissue(const ulm_simulator *s) {
    const ulm_scene *scene = s->scanner->scene;
    const ulm_acquisition *a = &s->scanner->acquisition;
    const size_t length = ulm_frame_samples(a);
    add_specks(s, scene->tissue_scatterers > 0 ? (size_t)scene->tissue_scatterers : s->specks->len,
               0, pose_at(0), s->poses);
    double energy = 1e-30, heard = 0;
    for (size_t i = 0; i < length; i++) {
        energy += ulm_power(s->poses[i]);
        s->poses[i] = 0;
    }
    for (size_t trace = 0; trace < a->n_waves * a->n_elements; trace++)
        heard += s->scanner->hears[trace] ? (double)a->n_samples : 0;
    for (guint i = 0; i < s->specks->len; i++)
        g_array_index(s->specks, ulm_speck, i).strength *= tissue_rms(scene) / sqrt(energy / heard);
    for (int p = 0; p < ULM_TISSUE_POSES && ulm_body_only_beats(scene); p++)
        add_specks(s, s->specks->len, 0, pose_at(p), s->poses + (size_t)p * length);
}

/* With an RMS of 1 for a unit pulse. */
static void make_responses(ulm_simulator *s) {
    const ulm_scene *scene = s->scanner->scene;
    const double frequency_hz = scene->center_frequency_hz;
    const double sigma_s = sqrt(2 * M_LN2) / (M_PI * scene->bandwidth * frequency_hz);
    double radii_m[ULM_BUBBLE_SIZES], power = 0;
    for (int size = 0; size < ULM_BUBBLE_SIZES; size++) {
        radii_m[size] = 1e-6 * pow(3, size / (ULM_BUBBLE_SIZES - 1.0));
        power += ulm_square(cabs(ulm_shell_response(
                     radii_m[size], (ulm_drive){frequency_hz, sigma_s, scene->pressure_pa}))) /
                 ULM_BUBBLE_SIZES;
    }
    for (int size = 0; size < ULM_BUBBLE_SIZES; size++)
        for (size_t p = 0; p < scene->pulses.count; p++) {
            const ulm_drive drive = {frequency_hz, sigma_s,
                                     scene->pressure_pa * scene->pulses.values[p]};
            s->responses[size][p] =
                (float complex)(ulm_shell_response(radii_m[size], drive) / sqrt(power));
        }
}

double ulm_nonlinear_echo_db(const ulm_simulator *s) {
    const ulm_rows *pulses = &s->scanner->scene->pulses;
    double left = 0;
    for (int size = 0; size < ULM_BUBBLE_SIZES; size++) {
        double complex linear = 0;
        double energy = 1e-30;
        for (size_t p = 0; p < pulses->count; p++) {
            linear += s->responses[size][p] * pulses->values[p];
            energy += ulm_square(pulses->values[p]);
        }
        for (size_t p = 0; p < pulses->count; p++)
            left += ulm_square(cabs(s->responses[size][p] - linear / energy * pulses->values[p]));
    }
    return 10 * log10(left / ULM_BUBBLE_SIZES);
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
    ulm_simulator s = {scanner,
                       truth,
                       ulm_simulate_outside_flow(scanner->scene),
                       ulm_make_specks(scanner->scene),
                       .poses = ulm_buffer(ULM_TISSUE_POSES * length, sizeof(float complex)),
                       .hiss = ULM_BUFFER(float complex, HISS_STOCK)};
    s.gain = gain_for(scanner, s.poses);
    make_tissue(&s);
    if (scanner->scene->pressure_pa > 0)
        make_responses(&s);
    make_hiss(scanner->scene, s.hiss);
    return s;
}

void ulm_simulator_clear(ulm_simulator *s) {
    g_array_unref(s->outside);
    g_array_unref(s->specks);
    g_free(s->poses);
    g_free(s->hiss);
}

static void fill_with_tissue(const ulm_simulator *s, double time_s, float complex *samples) {
    const ulm_scene *scene = s->scanner->scene;
    const size_t length = ulm_frame_samples(&s->scanner->acquisition);
    const double beat = sin(2 * M_PI * ULM_HEART_RATE_HZ * time_s);
    if (!ulm_body_only_beats(scene)) {
        memset(samples, 0, length * sizeof *samples);
        add_specks(s, s->specks->len, time_s, beat, samples);
        return;
    }
    float mix[ULM_TISSUE_POSES];
    for (int p = 0; p < ULM_TISSUE_POSES; p++) {
        double lagrange = 1;
        for (int q = 0; q < ULM_TISSUE_POSES; q++)
            lagrange *= q == p ? 1 : (beat - pose_at(q)) / (pose_at(p) - pose_at(q));
        mix[p] = (float)lagrange;
    }
    ulm_best_kernels()->blur(s->poses, length, mix, ULM_TISSUE_POSES, length, samples);
}

typedef enum { SOUND, DEAD, NOISY, CLIPPED } channel_state;

static channel_state state_of(const ulm_scene *scene, size_t channel) {
    ulm_random random = ulm_random_stream((uint64_t)scene->seed, ~(uint64_t)channel);
    const double shares[] = {[DEAD] = scene->dead_channels,
                             [NOISY] = scene->noisy_channels,
                             [CLIPPED] = scene->clipped_channels};
    double draw = ulm_uniform(&random, 0, 1);
    for (channel_state state = DEAD; state <= CLIPPED; state++)
        if ((draw -= shares[state]) < 0)
            return state;
    return SOUND;
}

/* What the electronics do to the echoes. */
static void receive(const ulm_simulator *s, size_t frame, float complex *samples) {
    const ulm_scene *scene = s->scanner->scene;
    const ulm_acquisition *a = &s->scanner->acquisition;
    const float limit = (float)tissue_rms(scene);
    ulm_random random = ulm_random_stream((uint64_t)scene->seed, ULM_NOISE_STREAM + frame);
    for (size_t trace = 0; trace < a->n_waves * a->n_elements; trace++) {
        const channel_state state = state_of(scene, trace % a->n_elements);
        const float echo = state != DEAD, noise = state == NOISY ? 31.6F : 1;
        float complex *row = samples + trace * a->n_samples;
        for (size_t i = 0; i < a->n_samples && s->scanner->hears[trace]; i++) {
            const uint64_t bits = ulm_random_bits(&random);
            row[i] = echo * row[i] +
                     noise * (s->hiss[bits % HISS_STOCK] + s->hiss[(bits >> 32) % HISS_STOCK]);
        }
        for (size_t i = 0; i < a->n_samples && state == CLIPPED; i++)
            row[i] *= fminf(limit / (cabsf(row[i]) + 1e-30F), 1);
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

static void add_bubbles(const ulm_simulator *s, const GArray *rows, double gain, size_t frame,
                        float complex *samples) {
    const ulm_scene *scene = s->scanner->scene;
    for (size_t i = first_row_of(rows, frame), end = first_row_of(rows, frame + 1); i < end; i++) {
        const ulm_truth_row *row = &g_array_index(rows, ulm_truth_row, i);
        ulm_scatterer bubble = {.strength = row->strength * gain};
        ulm_body_move(scene, (double)frame / scene->frame_rate_hz, row->position_m,
                      bubble.position_m);
        memcpy(bubble.velocity_m_s, row->velocity_m_s, sizeof bubble.velocity_m_s);
        if (scene->pressure_pa > 0)
            bubble.responses = s->responses[row->bubble * 7 % ULM_BUBBLE_SIZES];
        ulm_add_echo(s->scanner, &bubble, samples);
    }
}

void ulm_simulate_frame(const ulm_simulator *s, size_t frame, float complex *samples) {
    const ulm_scene *scene = s->scanner->scene;
    const ulm_acquisition *a = &s->scanner->acquisition;
    fill_with_tissue(s, (double)frame / scene->frame_rate_hz, samples);
    add_bubbles(s, s->truth, s->gain, frame, samples);
    add_bubbles(s, s->outside, s->gain * pow(10, scene->outside_db / 20), frame, samples);
    receive(s, frame, samples);
    for (size_t k = 0; a->is_rf && k < a->n_samples; k++) {
        const double time_s = a->first_sample_s + (double)k / a->sampling_frequency_hz;
        const float complex carrier = (float complex)ulm_turn(a->center_frequency_hz * time_s);
        for (size_t i = k; i < ulm_frame_samples(a); i += a->n_samples)
            samples[i] *= carrier;
    }
}
