/* Brings channel data into the lanes, shot by shot, and hands it to the chosen method. */
#include "base/memory.h"
#include "beamform/intake.h"
#include "beamform/method.h"

struct ulm_beamformer {
    const ulm_acquisition *acquisition;
    const ulm_beamform_method *method;
    const ulm_kernels *kernels;
    ulm_compounding compounding;
    void *state;
    ulm_intake intake;
    ulm_lanes *sums; /* (channel, sample), for shots of several firings */
    bool *heard;     /* per channel: whether its sum has begun */
    bool *listens;   /* (firing, channel) */
};

/* A group of frames on its way in. */
typedef struct {
    ulm_channel_source *source;
    void *context;
    size_t first_frame; /* of the batch, in its file */
    size_t frames;      /* of this group */
    ulm_trace trace;
} arrival;

ulm_beamform_needs ulm_beamform_needs_of(const ulm_beamform_job *job) {
    const ulm_beamform_method *method = ulm_beamform_methods[job->options.method];
    const ulm_acquisition *a = job->acquisition;
    g_auto(ulm_compounding) compounding = ulm_compounding_new(a, &job->options.compounding);
    const double shot_sums = (double)(a->n_elements * a->n_samples * sizeof(ulm_lanes));
    return (ulm_beamform_needs){method->batch_groups * ULM_LANE_FRAMES, compounding.components,
                                shot_sums + method->cost(job, &compounding).bytes};
}

ulm_beamformer *ulm_beamformer_new(const ulm_beamform_job *job) {
    return ulm_beamformer_by(job, ulm_beamform_methods[job->options.method]);
}

void *ulm_beamformer_state(const ulm_beamformer *beamformer) {
    return beamformer->state;
}

ulm_beamformer *ulm_beamformer_by(const ulm_beamform_job *job, const ulm_beamform_method *method) {
    const ulm_acquisition *a = job->acquisition;
    ulm_beamformer *b = g_new0(ulm_beamformer, 1);
    b->acquisition = a;
    b->kernels = ulm_best_kernels();
    b->compounding = ulm_compounding_new(a, &job->options.compounding);
    b->method = method;
    b->state = b->method->create(job, &b->compounding);
    b->intake = ulm_intake_new(a);
    b->heard = g_new(bool, a->n_elements);
    b->listens = g_new(bool, a->n_waves * a->n_elements);
    for (size_t w = 0; w < a->n_waves; w++)
        ulm_find_listeners(a, w, b->listens + w * a->n_elements);
    return b;
}

void ulm_beamformer_free(ulm_beamformer *b) {
    b->method->destroy(b->state);
    ulm_compounding_clear(&b->compounding);
    ulm_intake_clear(&b->intake);
    g_free(b->sums);
    g_free(b->heard);
    g_free(b->listens);
    g_free(b);
}

static ulm_status refuse_sample(const ulm_beamformer *b, const arrival *in, size_t firing,
                                ulm_error *err) {
    const size_t first_frame = in->first_frame + in->trace.group * ULM_LANE_FRAMES;
    for (size_t f = 0; f < ULM_LANE_FRAMES; f++)
        for (size_t s = 0; s < b->acquisition->n_samples; s++)
            if (!b->kernels->all_finite(&b->intake.samples[s].frame[f], 1))
                return ulm_refuse_sample(s, first_frame + f, firing, in->trace.channel, err);
    return ulm_refuse(err, "the samples from frame %zu on are too large to add", first_frame);
}

/* Leaves a channel of the firing just read in b->intake.samples, unless it is silent. */
static ulm_status load_channel(ulm_beamformer *b, const arrival *in, size_t firing, bool *heard,
                               ulm_error *err) {
    const ulm_acquisition *a = b->acquisition;
    const size_t channel = in->trace.channel;
    *heard = b->listens[firing * a->n_elements + channel];
    if (!*heard)
        return ULM_OK;
    const float level = ulm_intake_load(&b->intake, channel);
    *heard = level > 0;
    return isfinite(level) ? ULM_OK : refuse_sample(b, in, firing, err);
}

static const ulm_lanes *add_to_shot(ulm_beamformer *b, size_t channel, bool heard, float weight) {
    const size_t count = b->acquisition->n_samples;
    if (!b->sums)
        b->sums = ULM_BUFFER(ulm_lanes, b->acquisition->n_elements * count);
    ulm_lanes *sum = b->sums + channel * count;
    if (heard && !b->heard[channel])
        memset(sum, 0, count * sizeof *sum);
    if (heard)
        b->kernels->add_scaled(b->intake.samples, count, weight, sum);
    b->heard[channel] |= heard;
    return b->heard[channel] ? sum : NULL;
}

static ulm_status feed_shot(ulm_beamformer *b, arrival in, ulm_error *err) {
    const ulm_shot *shot = &b->compounding.shots[in.trace.shot];
    const size_t channels = b->acquisition->n_elements;
    memset(b->heard, false, channels);
    for (size_t i = 0; i < shot->n_terms; i++) {
        const ulm_term term = b->compounding.terms[shot->first_term + i];
        const ulm_channel_request request = {term.firing, in.trace.group * ULM_LANE_FRAMES,
                                             in.frames};
        ULM_TRY(in.source(in.context, request, &b->intake.view, err));
        ulm_intake_begin(&b->intake, in.frames);
        for (in.trace.channel = 0; in.trace.channel < channels; in.trace.channel++) {
            bool heard = false;
            ULM_TRY(load_channel(b, &in, term.firing, &heard, err));
            const ulm_lanes *samples = heard ? b->intake.samples : NULL;
            if (shot->n_terms > 1) /* a lone term's weight is 1 */
                samples = add_to_shot(b, in.trace.channel, heard, term.weight);
            if (i + 1 == shot->n_terms)
                b->method->take(b->state, in.trace, samples);
        }
    }
    return ULM_OK;
}

ulm_status ulm_beamformer_run(ulm_beamformer *b, ulm_channel_source *source, void *context,
                              size_t first_frame, const ulm_volumes *targets, size_t n_targets,
                              ulm_error *err) {
    ulm_trace t = {.groups = ulm_divide_up(targets->frames, ULM_LANE_FRAMES)};
    for (t.group = 0; t.group < t.groups; t.group++)
        for (t.shot = 0; t.shot < b->compounding.n_shots; t.shot++) {
            const size_t frames = MIN(ULM_LANE_FRAMES, targets->frames - t.group * ULM_LANE_FRAMES);
            ULM_TRY(feed_shot(b, (arrival){source, context, first_frame, frames, t}, err));
        }
    b->method->form(b->state, targets, n_targets);
    return ULM_OK;
}
