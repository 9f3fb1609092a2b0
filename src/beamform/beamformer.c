/* Brings channel data into the lanes, and hands it to the chosen method. */
#include "base/memory.h"
#include "beamform/method.h"

const char *const ulm_beamform_choices[] = {"auto", "das", NULL};
const char *const ulm_window_choices[] = {"boxcar", "tukey", "hann", NULL};

static const ulm_beamform_method *const methods[] = {[ULM_BEAMFORM_DAS] = &ulm_das_method};

struct ulm_beamformer {
    const ulm_acquisition *acquisition;
    const ulm_beamform_method *method;
    const ulm_kernels *kernels;
    void *state;
    float *parts[2]; /* one group of one wave, as read */
    float *zeros;
    ulm_lanes *samples;
    bool *listens; /* (wave, channel) */
};

/* The aperture ends where an element's sensitivity has fallen to 45%: beyond that angle it adds
 * more noise than echo. Small elements stop at 0.6, which half-wavelength voxels can still hold. */
static double f_number_for(const ulm_acquisition *a) {
    const ulm_element *element = &a->elements[a->n_elements / 2];
    double width_m = fmin(element->size_m[0], element->size_m[1]);
    if (!(width_m > 0)) { /* not stated: take most of the pitch */
        width_m = INFINITY;
        for (size_t e = 0; e < a->n_elements; e++)
            if (&a->elements[e] != element)
                width_m = fmin(width_m,
                               0.9 * ulm_distance(element->position_m, a->elements[e].position_m));
    }
    int hundredths = 60;
    for (; hundredths < 400; hundredths += 5) {
        const double angle = atan(50.0 / hundredths);
        const double phase = M_PI * width_m / ulm_wavelength(a) * sin(angle);
        if (phase < M_PI && sin(phase) * cos(angle) >= 0.45 * phase)
            break;
    }
    return hundredths / 100.0;
}

void ulm_recorded_depths(const ulm_acquisition *a, double span_m[2]) {
    const double last_s = a->first_sample_s + (double)(a->n_samples - 1) / a->sampling_frequency_hz;
    span_m[0] = INFINITY;
    span_m[1] = -INFINITY;
    for (size_t w = 0; w < a->n_waves; w++) {
        const double delay_s = a->waves[w].delay_s;
        span_m[0] = fmin(span_m[0], fmax(a->first_sample_s + delay_s, 0) * a->sound_speed_m_s / 2);
        span_m[1] = fmax(span_m[1], (last_s + delay_s) * a->sound_speed_m_s / 2);
    }
}

static ulm_status check_reach(const ulm_beamform_job *job, ulm_error *err) {
    const ulm_acquisition *a = job->acquisition;
    const ulm_grid *grid = &job->grid;
    const double near_m = grid->origin_m[ULM_Z], slack_m = 4 * ulm_wavelength(a);
    const double far_m = ulm_grid_at(grid, ULM_Z, grid->size[ULM_Z] - 1);
    double span_m[2];
    ulm_recorded_depths(a, span_m);
    if (near_m < span_m[0] - slack_m || far_m > span_m[1] + slack_m || near_m > span_m[1] ||
        far_m < span_m[0])
        return ulm_refuse(err,
                          "grid.z_mm, %g to %g, lies outside the recorded depth of %.2f to %.2f mm",
                          near_m * 1e3, far_m * 1e3, span_m[0] * 1e3, span_m[1] * 1e3);
    const double aside_m = fmin(far_m / (2 * job->options.f_number), span_m[1]);
    for (int k = ULM_X; k <= ULM_Y; k++) {
        const double low_m = grid->origin_m[k], high_m = ulm_grid_at(grid, k, grid->size[k] - 1);
        double probe_m[2];
        ulm_probe_span(a, k, probe_m);
        if (low_m > probe_m[1] + aside_m || high_m < probe_m[0] - aside_m)
            return ulm_refuse(err,
                              "grid.%c_mm, %g to %g, lies out of sight of the probe, which spans "
                              "%.2f to %.2f mm",
                              'x' + k, low_m * 1e3, high_m * 1e3, probe_m[0] * 1e3,
                              probe_m[1] * 1e3);
    }
    return ULM_OK;
}

ulm_status ulm_beamform_settle(ulm_beamform_job *job, ulm_error *err) {
    if (isnan(job->options.f_number))
        job->options.f_number = f_number_for(job->acquisition);
    ULM_TRY(check_reach(job, err));
    job->options.method = ULM_BEAMFORM_DAS;
    return ULM_OK;
}

ulm_beamform_needs ulm_beamform_needs_of(const ulm_beamform_job *job) {
    const ulm_beamform_method *method = methods[job->options.method];
    const ulm_acquisition *a = job->acquisition;
    const double as_read = (double)(a->n_elements * a->n_samples * sizeof(ulm_lanes));
    return (ulm_beamform_needs){method->batch_groups * ULM_LANE_FRAMES, 1,
                                as_read + method->bytes(job)};
}

ulm_beamformer *ulm_beamformer_new(const ulm_beamform_job *job) {
    const ulm_acquisition *a = job->acquisition;
    ulm_beamformer *b = g_new0(ulm_beamformer, 1);
    b->acquisition = a;
    b->kernels = ulm_best_kernels();
    b->method = methods[job->options.method];
    b->state = b->method->create(job);
    for (int part = 0; part < 2; part++)
        b->parts[part] = ULM_BUFFER(float, ULM_LANE_FRAMES * a->n_elements * a->n_samples);
    b->zeros = ULM_BUFFER(float, a->n_samples);
    b->samples = ULM_BUFFER(ulm_lanes, a->n_samples);
    b->listens = g_new(bool, a->n_waves * a->n_elements);
    for (size_t w = 0; w < a->n_waves; w++)
        ulm_find_listeners(a, w, b->listens + w * a->n_elements);
    return b;
}

void ulm_beamformer_free(ulm_beamformer *b) {
    b->method->destroy(b->state);
    g_free(b->parts[0]);
    g_free(b->parts[1]);
    g_free(b->zeros);
    g_free(b->samples);
    g_free(b->listens);
    g_free(b);
}

/* Returns the sum of the samples' magnitudes. */
static float load_channel(ulm_beamformer *b, size_t channel, size_t frames) {
    const ulm_acquisition *a = b->acquisition;
    const float *rows[2 * ULM_LANE_FRAMES];
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        rows[i] = i / 2 >= frames || (a->is_rf && i % 2)
                      ? b->zeros
                      : b->parts[i % 2] + (i / 2 * a->n_elements + channel) * a->n_samples;
    return b->kernels->to_lanes(rows, a->n_samples, b->samples);
}

static ulm_status refuse_sample(const ulm_beamformer *b, ulm_trace trace, size_t first_frame,
                                ulm_error *err) {
    for (size_t f = 0; f < ULM_LANE_FRAMES; f++)
        for (size_t s = 0; s < b->acquisition->n_samples; s++)
            if (!b->kernels->all_finite(&b->samples[s].frame[f], 1))
                return ulm_refuse(err,
                                  "sample %zu of frame %zu, wave %zu, channel %zu is NaN or "
                                  "infinite",
                                  s, first_frame + f, trace.wave, trace.channel);
    return ulm_refuse(err, "the samples from frame %zu on are too large to add", first_frame);
}

ulm_status ulm_beamformer_run(ulm_beamformer *b, ulm_channel_source *source, void *context,
                              size_t first_frame, const ulm_volumes *targets, size_t n_targets,
                              ulm_error *err) {
    const ulm_acquisition *a = b->acquisition;
    ulm_trace t = {.groups = ulm_divide_up(targets->frames, ULM_LANE_FRAMES)};
    for (t.group = 0; t.group < t.groups; t.group++)
        for (t.wave = 0; t.wave < a->n_waves; t.wave++) {
            const size_t first = t.group * ULM_LANE_FRAMES;
            const size_t frames = MIN(ULM_LANE_FRAMES, targets->frames - first);
            ULM_TRY(source(context,
                           (ulm_channel_request){t.wave, first, frames, b->parts[0], b->parts[1]},
                           err));
            for (t.channel = 0; t.channel < a->n_elements; t.channel++) {
                const bool listens = b->listens[t.wave * a->n_elements + t.channel];
                const float level = listens ? load_channel(b, t.channel, frames) : 0;
                if (!isfinite(level))
                    return refuse_sample(b, t, first_frame + first, err);
                b->method->take(b->state, t, level > 0 ? b->samples : NULL);
            }
        }
    b->method->form(b->state, targets, n_targets);
    return ULM_OK;
}
