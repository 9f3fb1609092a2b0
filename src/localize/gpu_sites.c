#include "localize/gpu_sites.h"

#include "base/memory.h"
#include "gpu/gpu.h"

struct ulm_gpu_selector {
    const ulm_whitener *whitener;
    ulm_gpu_arena *arena;
    const ulm_pair **gains; /* per held block */
    ulm_pair *unblurred;
    ulm_mark_sites_arguments work;
    float complex *kept; /* on the host: a canvas of values, then one of marks */
};

ulm_gpu_selector *ulm_gpu_selector_new(const ulm_whitener *w) {
    const ulm_field *field = w->field;
    bool any = false;
    for (size_t i = 0; i < field->n_held; i++)
        any |= field->held[i].on_gpu;
    if (!any)
        return NULL;
    const size_t length = w->canvas.length, kept_bytes = length * (sizeof(float complex) + 1);
    ulm_gpu_selector s = {w, ulm_gpu_arena_new(), g_new(const ulm_pair *, field->n_held),
                          .kept = ulm_buffer(kept_bytes, 1)};
    for (size_t i = 0; i < field->n_held; i++)
        s.gains[i] =
            ULM_GPU_COPY(s.arena, w->gains[i],
                         ulm_box_voxels(ulm_block_extent(&field->blocks, field->first_held + i)));
    s.unblurred = ULM_GPU_ZEROS(s.arena, ulm_pair, length);
    ulm_pair *kept = ulm_gpu()->pin(s.kept, kept_bytes);
    s.work = (ulm_mark_sites_arguments){.unblurred = s.unblurred,
                                        .volume = ULM_GPU_ZEROS(s.arena, ulm_pair, length),
                                        .kept_volume = kept,
                                        .marks = ULM_GPU_ZEROS(s.arena, uint8_t, length),
                                        .kept_marks = (uint8_t *)(kept + length),
                                        .reach = (size_t)w->blur_reach,
                                        .margin = ULM_SITE_MARGIN};
    _Static_assert(sizeof s.work.weights == sizeof w->weights, "the blur has as many taps");
    memcpy(s.work.weights, w->weights, sizeof w->weights);
    return g_memdup2(&s, sizeof s);
}

void ulm_gpu_selector_free(ulm_gpu_selector *s) {
    ulm_gpu()->unpin(s->kept);
    g_ptr_array_unref(s->arena);
    g_free(s->gains);
    g_free(s->kept);
    g_free(s);
}

static void add_piece(const ulm_gpu_selector *s, const ulm_canvas *canvas, const ulm_pair *gains,
                      const ulm_piece *piece) {
    const void *from = piece->iq;
    if (!piece->on_gpu) {
        const size_t bytes = ulm_box_voxels(piece->box) * sizeof *piece->iq;
        void *sent = ulm_gpu_scratch(bytes);
        ulm_gpu()->upload(sent, piece->iq, bytes);
        from = sent;
    }
    /* The gains are laid out as a bare box would be; the canvas has borders. */
    const int *low = piece->part.low;
    ulm_copy_box_arguments copy =
        ulm_gpu_box_copy(piece->part, from, piece->box, s->unblurred, canvas->box);
    copy.gains = gains + ulm_box_index(canvas->box, low[ULM_X], low[ULM_Y], low[ULM_Z]);
    memcpy(copy.gain_strides, copy.to_strides, sizeof copy.gain_strides);
    copy.to = s->unblurred + ulm_canvas_index(canvas, low[ULM_X], low[ULM_Y], low[ULM_Z]);
    memcpy(copy.to_strides, canvas->stride, sizeof canvas->stride);
    ulm_gpu()->copy_box(ulm_box_voxels(piece->part), &copy);
}

void ulm_gpu_select_sites(ulm_gpu_selector *s, size_t block, const ulm_piece *pieces,
                          size_t n_pieces, float threshold, ulm_sites *sites) {
    const ulm_gpu_driver *gpu = ulm_gpu();
    const ulm_field *field = s->whitener->field;
    const ulm_canvas canvas =
        ulm_canvas_for(ulm_block_extent(&field->blocks, block), s->whitener->room);
    uint8_t *marks = (uint8_t *)(s->kept + canvas.length);
    memset(marks, 0, canvas.length);
    gpu->zero(s->work.marks, canvas.length);
    gpu->zero(s->unblurred, canvas.length * sizeof *s->unblurred);
    for (size_t i = 0; i < n_pieces; i++)
        add_piece(s, &canvas, s->gains[block - field->first_held], &pieces[i]);
    ULM_EACH_AXIS (k) {
        s->work.size[k] = (size_t)canvas.box.size[k];
        s->work.strides[k] = canvas.stride[k];
    }
    s->work.first = canvas.first;
    s->work.threshold = threshold;
    gpu->mark_sites(ulm_box_voxels(canvas.box), &s->work);
    gpu->keep_sites(ulm_box_voxels(canvas.box), &s->work);
    if (gpu->fault())
        memset(marks, 0, canvas.length);
    ulm_sites_keep(sites, &canvas, s->kept, marks);
}
