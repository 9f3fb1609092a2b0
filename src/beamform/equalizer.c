#include "beamform/equalizer.h"

#include "base/memory.h"

enum { TAPS = 4 };

/* Output s is the sum over t of gains[t] times input s + first + t. */
typedef struct {
    ptrdiff_t first;
    float complex gains[TAPS];
} advance;

struct ulm_equalizer {
    ulm_intake intake;
    advance *advances; /* per channel */
    float *ones;
    ulm_lanes *sum;
    float complex *samples; /* (frame, channel, sample) */
};

/* A cubic through the echo's envelope, which is smooth where its carrier is not. */
static advance advance_for(const ulm_acquisition *a, ulm_screen_entry entry) {
    const double samples = entry.delay_s * a->sampling_frequency_hz;
    const double carrier_hz = a->center_frequency_hz - a->modulation_frequency_hz;
    advance out = {(ptrdiff_t)floor(samples) - 1};
    for (int t = 0; t < TAPS; t++) {
        const double ahead = samples - (double)(out.first + t);
        double lagrange = 1;
        for (int u = 0; u < TAPS; u++)
            lagrange *= u == t ? 1 : (ahead + t - u) / (t - u);
        out.gains[t] = (float complex)(entry.weight * lagrange *
                                       ulm_turn(carrier_hz * ahead / a->sampling_frequency_hz +
                                                a->modulation_frequency_hz * entry.delay_s));
    }
    return out;
}

ulm_equalizer *ulm_equalizer_new(const ulm_acquisition *a, const ulm_screen *screen) {
    ulm_equalizer *q = g_new(ulm_equalizer, 1);
    *q = (ulm_equalizer){ulm_intake_new(a), g_new(advance, a->n_elements),
                         g_new(float, a->n_samples), ULM_BUFFER(ulm_lanes, a->n_samples),
                         ulm_buffer(a->n_elements * a->n_samples, sizeof(ulm_lanes))};
    for (size_t e = 0; e < a->n_elements; e++)
        q->advances[e] = advance_for(
            a, (ulm_screen_entry){ulm_has_sheet(screen) ? 0 : screen->elements[e].delay_s,
                                  screen->elements[e].weight});
    for (size_t s = 0; s < a->n_samples; s++)
        q->ones[s] = 1;
    return q;
}

void ulm_equalizer_free(ulm_equalizer *q) {
    ulm_intake_clear(&q->intake);
    g_free(q->advances);
    g_free(q->ones);
    g_free(q->sum);
    g_free(q->samples);
    g_free(q);
}

static void filter_channel(ulm_equalizer *q, size_t channel) {
    const ptrdiff_t count = (ptrdiff_t)q->intake.n_samples;
    const advance *by = &q->advances[channel];
    memset(q->sum, 0, (size_t)count * sizeof *q->sum);
    if (ulm_intake_load(&q->intake, channel) == 0)
        return;
    for (ptrdiff_t t = 0; t < TAPS; t++) {
        const ptrdiff_t offset = by->first + t, first = MAX(-offset, 0);
        const ptrdiff_t end = MIN(count, count - offset);
        if (by->gains[t] != 0 && first < end)
            q->intake.kernels->scale_lanes(q->intake.samples + first + offset, q->ones,
                                           by->gains[t], (size_t)(end - first), true,
                                           q->sum + first);
    }
}

void ulm_equalize(ulm_equalizer *q, size_t frames, ulm_channel_view *view) {
    const size_t count = q->intake.n_samples, frame_stride = q->intake.n_channels * count;
    q->intake.view = *view;
    ulm_intake_begin(&q->intake, frames);
    for (size_t e = 0; e < q->intake.n_channels; e++) {
        filter_channel(q, e);
        q->intake.kernels->from_lanes(q->sum, 1, count, q->samples + e * count, frame_stride,
                                      frames);
    }
    *view = (ulm_channel_view){ULM_F32};
    for (size_t f = 0; f < frames; f++) {
        const char *first = (const char *)(q->samples + f * frame_stride);
        view->frames[f] = (ulm_stored_frame){{first, first + sizeof(float)},
                                             (ptrdiff_t)(count * sizeof *q->samples),
                                             sizeof *q->samples};
    }
}
