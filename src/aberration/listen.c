/* The clutter filter is linear, so one pass serves: it samples each point's own frame, and sums the
 * tissue's shares, which are then sampled alike. Ranks share out the channels. */
#include "aberration/listen.h"

#include "base/memory.h"
#include "beamform/baseband.h"
#include "beamform/intake.h"

#include <cblas.h>

/* How to read one echo from a channel's samples. */
typedef struct {
    size_t first;
    const float complex *weights; /* NULL outside the recording */
    float complex gain;
} reading;

typedef struct {
    const ulm_channels *from;
    const ulm_acquisition *a;
    const ulm_delay_sheet *sheet;
    const GArray *points;
    ulm_heard *heard;
    ulm_baseband baseband;
    ulm_banded filter;
    ulm_intake intake;
    size_t first_channel, channels;
    bool *listens;
    reading *readings;     /* (own channel, point), for the firing in hand */
    float complex *shares; /* (own channel, sample, vector) */
} ear;

static void plan_readings(const ear *e, size_t firing) {
    const ulm_rows *weights = &e->from->job->options.compounding.firing_weights;
    const double weight = weights->count ? weights->values[firing % weights->count] : 1;
    const ulm_baseband *b = &e->baseband;
    for (guint p = 0; p < e->points->len; p++) {
        const double *at_m = g_array_index(e->points, ulm_point, p).position_m;
        const double sent_s = ulm_wave_arrival(&e->a->waves[firing], at_m) +
                              ulm_sheet_wave_delay(e->sheet, &e->a->waves[firing], at_m);
        for (size_t c = 0; c < e->channels; c++) {
            double way_m[3];
            const double range_m = ulm_way_from(e->a, e->first_channel + c, at_m, way_m);
            const double time_s =
                sent_s + range_m / e->a->sound_speed_m_s + ulm_sheet_delay(e->sheet, at_m, way_m);
            const double row = ulm_sample_at(b, time_s) + 0.5;
            const double cycles = b->carrier_hz * (time_s - b->first_s);
            reading *r = &e->readings[c * e->points->len + p];
            *r = (reading){0};
            if (row >= 0 && row < (double)b->count && e->listens[e->first_channel + c])
                *r = (reading){
                    (size_t)e->filter.first[(size_t)row],
                    e->filter.weights + (size_t)row * e->filter.taps,
                    (float)weight *
                        cexpf(I * (float)(2 * M_PI * (cycles - (double)(int64_t)cycles)))};
        }
    }
}

/* `present` lists the points in the frames just read. */
static void take_channel(ear *e, size_t c, ulm_channel_request request, const GArray *present) {
    const ulm_tissue *tissue = e->from->tissue;
    const size_t channel = e->first_channel + c;
    if (!e->listens[channel] || ulm_intake_load(&e->intake, channel) == 0)
        return;
    if (tissue->count > 0)
        cblas_cgemm(CblasColMajor, CblasTrans, CblasNoTrans, (int)tissue->count,
                    (int)e->a->n_samples, (int)request.frames, &(float complex){1},
                    tissue->vectors + request.first_frame, (int)e->from->frames, e->intake.samples,
                    ULM_LANE_FRAMES, &(float complex){1},
                    e->shares + c * e->a->n_samples * tissue->count, (int)tissue->count);
    for (guint i = 0; i < present->len; i++) {
        const guint p = g_array_index(present, guint, i);
        const reading *r = &e->readings[c * e->points->len + p];
        const size_t lane =
            (size_t)g_array_index(e->points, ulm_point, p).frame - request.first_frame;
        float complex sum = 0;
        for (size_t t = 0; r->weights && t < e->filter.taps; t++)
            sum += r->weights[t] * e->intake.samples[r->first + t].frame[lane];
        e->heard[p * e->a->n_elements + channel].echo += r->gain * sum;
    }
}

static void subtract_tissue(const ear *e, size_t c) {
    const ulm_tissue *tissue = e->from->tissue;
    for (guint p = 0; p < e->points->len; p++) {
        const reading *r = &e->readings[c * e->points->len + p];
        const float complex *vector =
            tissue->vectors + g_array_index(e->points, ulm_point, p).frame;
        const float complex *shares = e->shares + (c * e->a->n_samples + r->first) * tissue->count;
        float complex sum = 0;
        for (size_t k = 0; r->weights && k < tissue->count; k++) {
            float complex share = 0;
            for (size_t t = 0; t < e->filter.taps; t++)
                share += r->weights[t] * shares[t * tissue->count + k];
            sum += share * conjf(vector[k * e->from->frames]);
        }
        ulm_heard *heard = &e->heard[p * e->a->n_elements + e->first_channel + c];
        heard->echo -= r->gain * sum;
        heard->tissue += r->gain * sum;
    }
}

static ulm_status hear_firing(ear *e, size_t firing, ulm_error *err) {
    const ulm_channels *from = e->from;
    ulm_find_listeners(e->a, firing, e->listens);
    plan_readings(e, firing);
    memset(e->shares, 0, e->channels * e->a->n_samples * from->tissue->count * sizeof *e->shares);
    g_autoptr(GArray) present = ULM_ARRAY(guint);
    for (size_t frame = 0; frame < from->frames; frame += ULM_LANE_FRAMES) {
        const ulm_channel_request request = {firing, frame,
                                             MIN(ULM_LANE_FRAMES, from->frames - frame)};
        g_array_set_size(present, 0);
        for (guint p = 0; p < e->points->len; p++)
            if ((size_t)g_array_index(e->points, ulm_point, p).frame / ULM_LANE_FRAMES ==
                frame / ULM_LANE_FRAMES)
                g_array_append_val(present, p);
        ULM_TRY(from->source(from->context, request, &e->intake.view, err));
        ulm_intake_begin(&e->intake, request.frames);
        for (size_t c = 0; c < e->channels; c++)
            take_channel(e, c, request, present);
    }
    for (size_t c = 0; c < e->channels && from->tissue->count > 0; c++)
        subtract_tissue(e, c);
    return ULM_OK;
}

ulm_status ulm_listen(const ulm_channels *from, const ulm_delay_sheet *sheet, const GArray *points,
                      ulm_heard *heard, ulm_error *err) {
    const int finer = 4; /* than for linear interpolation, so that the nearest sample will do */
    const size_t me = (size_t)ulm_rank(from->team), ranks = (size_t)ulm_ranks(from->team);
    const ulm_acquisition *a = from->job->acquisition;
    ulm_beamform_job job = *from->job;
    job.options.matched_filter = true;
    job.options.f_number = 0.01;
    ear e = {from,
             a,
             sheet,
             points,
             heard,
             ulm_baseband_for_sums(&job, 1),
             .intake = ulm_intake_new(a),
             .first_channel = ulm_share(a->n_elements, me, ranks),
             .listens = g_new(bool, a->n_elements)};
    e.baseband.rate_hz *= finer;
    e.baseband.count *= (size_t)finer;
    e.filter = ulm_baseband_matrix(&job, &e.baseband);
    e.channels = ulm_share(a->n_elements, me + 1, ranks) - e.first_channel;
    e.readings = g_new(reading, e.channels * points->len + 1);
    e.shares = ulm_buffer(e.channels * a->n_samples * from->tissue->count + 1, sizeof *e.shares);
    memset(heard, 0, points->len * a->n_elements * sizeof *heard);
    ulm_status status = ULM_OK;
    for (size_t firing = 0; firing < a->n_waves && e.channels > 0 && status == ULM_OK; firing++)
        status = hear_firing(&e, firing, err);
    ulm_banded_clear(&e.filter);
    ulm_intake_clear(&e.intake);
    g_free(e.listens);
    g_free(e.readings);
    g_free(e.shares);
    ULM_TRY(ulm_agree(from->team, status, err));
    ulm_sum(from->team, (double *)heard,
            points->len * a->n_elements * sizeof *heard / sizeof(double));
    return ULM_OK;
}
