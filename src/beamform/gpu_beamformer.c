/* Sends each firing up through a ring of slots, so that the next is read while the GPU works. */
#include "beamform/gpu_beamformer.h"

#include "base/memory.h"
#include "beamform/gpu_method.h"

enum { RING_BYTES = 192 << 20 };

struct ulm_gpu_beamformer {
    ulm_gpu_batch batch;
    const ulm_gpu_method *method;
    void *state;
    const bool *listens;  /* on the GPU */
    float *staged, *sent; /* the slots, on the host and on the GPU */
    size_t slots, slot_floats, next_slot;
};

ulm_gpu_beamformer *ulm_gpu_beamformer_new(const ulm_beamform_job *job) {
    const ulm_acquisition *a = job->acquisition;
    const size_t frames = ulm_beamform_needs_of(job).batch_frames;
    ulm_gpu_beamformer *b = g_new0(ulm_gpu_beamformer, 1);
    ulm_gpu_batch *batch = &b->batch;
    *batch = (ulm_gpu_batch){*job, ulm_compounding_new(a, &job->options.compounding),
                             g_new(bool, a->n_waves * a->n_elements), ulm_gpu_arena_new()};
    const ulm_compounding *c = &batch->compounding;
    for (size_t w = 0; w < a->n_waves; w++)
        ulm_find_listeners(a, w, batch->listens + w * a->n_elements);
    b->listens = ULM_GPU_COPY(batch->arena, batch->listens, a->n_waves * a->n_elements);
    batch->mix = ULM_GPU_COPY(batch->arena, c->mix, c->components * c->n_shots);
    batch->volumes = (ulm_volumes){NULL, ulm_grid_box(&job->grid), frames, c->components, true};
    batch->volumes.iq =
        ULM_GPU_ZEROS(batch->arena, float complex, frames *ulm_frame_stride(&batch->volumes));
    ulm_gpu_scratch(frames * ulm_frame_stride(&batch->volumes) * sizeof(float complex));

    b->slot_floats = 2 * ULM_LANE_FRAMES * a->n_elements * a->n_samples;
    b->slots =
        MIN(RING_BYTES / sizeof(float) / b->slot_floats, frames / ULM_LANE_FRAMES * a->n_waves);
    b->slots = CLAMP(b->slots, 2, ULM_GPU_SLOTS);
    b->staged = ULM_BUFFER(float, b->slots * b->slot_floats);
    b->sent = ULM_GPU_ZEROS(batch->arena, float, b->slots * b->slot_floats);
    ulm_gpu()->pin(b->staged, b->slots * b->slot_floats * sizeof(float));
    b->method = job->options.method == ULM_BEAMFORM_FK ? &ulm_gpu_fk_method : &ulm_gpu_sums_method;
    b->state = b->method->create(batch);
    ulm_gpu()->fault(); /* the slots are zeroed before anything is sent beside the queue */
    return b;
}

void ulm_gpu_beamformer_free(ulm_gpu_beamformer *b) {
    ulm_gpu()->unpin(b->staged);
    b->method->destroy(b->state);
    g_ptr_array_unref(b->batch.arena);
    ulm_compounding_clear(&b->batch.compounding);
    g_free(b->batch.listens);
    g_free(b->staged);
    g_free(b);
}

/* Converts `count` values of a frame, `stride` bytes apart. Returns whether all are finite. */
static bool stage_run(const ulm_channel_view *view, size_t frame, ptrdiff_t offset,
                      ptrdiff_t stride, size_t count, float *out) {
    const ulm_kernels *kernels = ulm_best_kernels();
    const char *const *parts = view->frames[frame].parts;
    const size_t floats = parts[1] ? 2 * count : count;
    if (parts[1])
        kernels->to_complex(view->type, parts[0] + offset, parts[1] + offset, stride, count,
                            view->conjugate ? -1 : 1, (float complex *)out);
    else
        kernels->to_floats(view->type, parts[0] + offset, stride, count, 1, out, 1);
    return view->type == ULM_I16 ||
           (isfinite(out[floats - 1]) && kernels->all_finite((float complex *)out, floats / 2));
}

/* Packs the samples as floats, in the order in which they are stored. Returns whether all are
 * finite. */
static bool stage(const ulm_acquisition *a, const ulm_channel_view *view, const bool *listens,
                  float *out, ulm_resample_arguments *to) {
    const bool by_sample =
        view->frames[0].channel_stride < view->frames[0].sample_stride && !view->columns;
    const size_t parts = view->frames[0].parts[1] ? 2 : 1;
    bool finite = true;
    to->is_real = parts == 1;
    to->frame_stride = parts * a->n_elements * a->n_samples;
    to->channel_stride = parts * (by_sample ? 1 : a->n_samples);
    to->sample_stride = parts * (by_sample ? a->n_elements : 1);
    for (size_t f = 0; f < to->frames; f++, out += to->frame_stride) {
        const ulm_stored_frame *frame = &view->frames[f];
        for (size_t s = 0; by_sample && s < a->n_samples; s++)
            finite &= stage_run(view, f, (ptrdiff_t)s * frame->sample_stride, frame->channel_stride,
                                a->n_elements, out + s * to->sample_stride);
        for (size_t e = 0; !by_sample && e < a->n_elements; e++) {
            const ptrdiff_t column = view->columns ? view->columns[e] : (ptrdiff_t)e;
            if (column < 0)
                memset(out + e * to->channel_stride, 0, to->channel_stride * sizeof *out);
            else if (listens[e])
                finite &= stage_run(view, f, column * frame->channel_stride, frame->sample_stride,
                                    a->n_samples, out + e * to->channel_stride);
        }
    }
    return finite;
}

/* What a channel holds while it does not listen is never used, and so never refused. */
static ulm_status refuse_unless_unused(const ulm_acquisition *a,
                                       const ulm_resample_arguments *layout, const float *staged,
                                       const bool *listens, ulm_channel_request request,
                                       ulm_error *err) {
    for (size_t e = 0; e < a->n_elements; e++)
        for (size_t f = 0; f < request.frames && listens[e]; f++)
            for (size_t s = 0; s < a->n_samples; s++) {
                const float *at = staged + f * layout->frame_stride + e * layout->channel_stride +
                                  s * layout->sample_stride;
                if (!isfinite(at[0]) || !isfinite(at[!layout->is_real]))
                    return ulm_refuse_sample(s, request.first_frame + f, request.wave, e, err);
            }
    return ULM_OK;
}

/* The request counts frames from the start of their file. */
static ulm_status send_firing(ulm_gpu_beamformer *b, const ulm_channel_view *view,
                              ulm_channel_request request, ulm_resample_arguments *to,
                              ulm_error *err) {
    const ulm_acquisition *a = b->batch.job.acquisition;
    const size_t slot = b->next_slot++ % b->slots;
    const bool *listens = b->batch.listens + request.wave * a->n_elements;
    float *staged = b->staged + slot * b->slot_floats, *sent = b->sent + slot * b->slot_floats;
    to->recorded = sent;
    to->frames = request.frames;
    to->listens = b->listens + request.wave * a->n_elements;
    ulm_gpu()->claim(slot);
    if (!stage(a, view, listens, staged, to))
        ULM_TRY(refuse_unless_unused(a, to, staged, listens, request, err));
    ulm_gpu()->send(slot, sent, staged, to->frames * to->frame_stride * sizeof *sent);
    ulm_gpu()->resample(a->n_elements * to->outputs, to);
    ulm_gpu()->finish(slot);
    return ULM_OK;
}

ulm_status ulm_gpu_beamformer_run(ulm_gpu_beamformer *b, ulm_channel_source *source, void *context,
                                  size_t first_frame, const ulm_volumes *targets, size_t n_targets,
                                  ulm_error *err) {
    const ulm_compounding *c = &b->batch.compounding;
    ulm_trace t = {.groups = ulm_divide_up(targets->frames, ULM_LANE_FRAMES)};
    for (t.group = 0; t.group < t.groups; t.group++)
        for (t.shot = 0; t.shot < c->n_shots; t.shot++) {
            const size_t first = t.group * ULM_LANE_FRAMES;
            ulm_resample_arguments to = b->method->begin_shot(b->state, t);
            for (size_t i = 0; i < c->shots[t.shot].n_terms; i++) {
                const ulm_term term = c->terms[c->shots[t.shot].first_term + i];
                ulm_channel_request request = {term.firing, first,
                                               MIN(ULM_LANE_FRAMES, targets->frames - first)};
                ulm_channel_view view = {0};
                ULM_TRY(source(context, request, &view, err));
                request.first_frame += first_frame;
                to.weight = term.weight;
                ULM_TRY(send_firing(b, &view, request, &to, err));
            }
            if (b->method->end_shot)
                b->method->end_shot(b->state, t);
        }
    b->method->form(b->state, t.groups);
    for (size_t i = 0; i < n_targets; i++)
        ulm_gpu_copy(targets[i].box, &b->batch.volumes, &targets[i]);
    return ULM_OK;
}
