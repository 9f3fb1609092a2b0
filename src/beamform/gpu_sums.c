/* Delay-and-sum and the two-stage sum on the GPU: their plans, as tables that go up once. */
#include "base/points.h"
#include "beamform/gpu_method.h"
#include "beamform/two_stage_plan.h"

enum { SUMS_AT_ONCE = 1 << 19 }; /* of the first stage: they stay in the GPU's cache */

typedef struct {
    ulm_gpu_batch *batch;
    size_t twins, count; /* pairs of frames in a batch; samples in a trace */
    ulm_twin *samples;   /* (shot, channel, pair of frames, sample) */
    const ulm_resampler *resamplers;
    ulm_sum_volumes out;
    GArray *plain;     /* of ulm_long_sum_arguments */
    GArray *two_stage; /* of ulm_sum_lines_arguments */
} sums;

static size_t shot_length(const sums *s) {
    return s->batch->job.acquisition->n_elements * s->twins * s->count;
}

static void prepare(sums *s, ulm_das *d) {
    const ulm_compounding *c = d->compounding;
    ulm_gpu_arena *arena = s->batch->arena;
    const size_t channels = d->job.acquisition->n_elements;
    s->count = d->baseband.count;
    s->samples = ULM_GPU_ZEROS(arena, ulm_twin, c->n_shots * shot_length(s));
    const ulm_resampler shared = ulm_gpu_resampler(arena, &d->to_baseband);
    g_autofree ulm_resampler *resamplers = g_new(ulm_resampler, channels);
    for (size_t e = 0; e < channels; e++) {
        resamplers[e] = shared;
        resamplers[e].place = 2 * e * s->twins * s->count;
        for (size_t shot = 0; shot < c->n_shots; shot++)
            for (size_t i = 0; i < c->shots[shot].n_terms; i++)
                d->heard[shot * channels + e] |=
                    s->batch
                        ->listens[c->terms[c->shots[shot].first_term + i].firing * channels + e];
    }
    s->resamplers = ULM_GPU_COPY(arena, resamplers, channels);
    s->out = (ulm_sum_volumes){(ulm_pair *)s->batch->volumes.iq,
                               .voxels = ulm_box_voxels(s->batch->volumes.box),
                               .components = c->components};
    ULM_EACH_AXIS (k) {
        s->out.size[k] = (uint32_t)d->job.grid.size[k];
        g_autofree float *positions = g_new(float, s->out.size[k]);
        for (int i = 0; i < d->job.grid.size[k]; i++)
            positions[i] = ulm_das_position(d, k, i);
        s->out.positions[k] = ULM_GPU_COPY(arena, positions, s->out.size[k]);
    }
}

/* The channels that both masks mark; either may be NULL. */
static const ulm_receiver *list_receivers(const sums *s, ulm_das *d, size_t shot,
                                          const bool *member, const bool *heard, size_t *count) {
    *count = 0;
    for (size_t e = 0; e < d->job.acquisition->n_elements; e++)
        if ((!member || member[e]) && (!heard || heard[e])) {
            d->near[*count] = d->elements[e];
            d->near[(*count)++].samples =
                s->samples + shot * shot_length(s) + e * s->twins * s->count;
        }
    return ULM_GPU_COPY(s->batch->arena, d->near, *count);
}

/* Delay-and-sum for the voxels that the route leaves. They are listed by tiles, so that the threads
 * of a warp want nearly the same samples. */
static void plan_plain_sum(sums *s, ulm_das *d, size_t shot, const ulm_half *h, ulm_route route) {
    const ulm_box whole = s->batch->volumes.box;
    g_autoptr(GArray) voxels = ULM_ARRAY(ulm_lit_voxel);
    ulm_box tile = {.size = {8, 4, 4}};
    for (tile.low[ULM_Z] = 0; tile.low[ULM_Z] < whole.size[ULM_Z];
         tile.low[ULM_Z] += tile.size[ULM_Z])
        for (tile.low[ULM_Y] = 0; tile.low[ULM_Y] < whole.size[ULM_Y];
             tile.low[ULM_Y] += tile.size[ULM_Y])
            for (tile.low[ULM_X] = 0; tile.low[ULM_X] < whole.size[ULM_X];
                 tile.low[ULM_X] += tile.size[ULM_X]) {
                const ulm_box part = ulm_box_overlap(tile, whole);
                ULM_EACH_ROW (part, y, z)
                    for (int x = part.low[ULM_X]; x < part.low[ULM_X] + part.size[ULM_X]; x++) {
                        const int at[3] = {x, y, z};
                        if (at[h->along] >= route.first && at[h->along] < route.end)
                            continue;
                        const ulm_lit_voxel voxel = {(uint32_t)ulm_box_index(whole, x, y, z),
                                                     ulm_das_sent(d, shot, at)};
                        g_array_append_val(voxels, voxel);
                    }
            }
    ulm_long_sum_arguments sum = {
        ulm_das_setup_of(d),
        s->out,
        ULM_GPU_COPY(s->batch->arena, ULM_ITEMS(voxels, ulm_lit_voxel), voxels->len),
        .n_voxels = voxels->len,
        .mix = s->batch->mix + shot,
        .n_shots = d->compounding->n_shots};
    sum.receivers = list_receivers(
        s, d, shot, h->member, d->heard + shot * d->job.acquisition->n_elements, &sum.n_receivers);
    g_array_append_val(s->plain, sum);
}

static size_t planes_at_once(const ulm_sum_lines_arguments *half) {
    return MAX(SUMS_AT_ONCE / MAX(half->n_sums * half->out.size[1 - half->along], 1), 1);
}

static void plan_half(sums *s, ulm_two_stage_plan *t, const ulm_half *h) {
    const ulm_compounding *c = t->das.compounding;
    ulm_gpu_arena *arena = s->batch->arena;
    const size_t planes = s->out.size[ULM_Z], length = (size_t)(h->end - h->first);
    const size_t per_plane = c->components * length * c->n_shots;
    ulm_row_term *terms = ULM_GPU_ZEROS(arena, ulm_row_term, planes * per_plane);
    g_autofree int32_t *shifts = g_new(int32_t, planes * t->sums_length);
    for (size_t z = 0; z < planes; z++) {
        ulm_plan_plane(t, h, (int)z);
        ulm_gpu()->upload(terms + z * per_plane, t->terms, per_plane * sizeof *terms);
        int32_t *shift = shifts + z * t->sums_length;
        for (guint i = 0; i < t->spans->len; i++) {
            const ulm_span *span = &g_array_index(t->spans, ulm_span, i);
            for (size_t k = 0; k < span->count; k++)
                *shift++ = (int32_t)(span->shot * shot_length(s) + k) + span->first_sample;
        }
        while (shift < shifts + (z + 1) * t->sums_length)
            *shift++ = ULM_NO_SUM;
    }
    ulm_sum_lines_arguments half = {ulm_das_setup_of(&t->das),
                                    s->out,
                                    h->along,
                                    .first_along = (size_t)h->first,
                                    .length = length,
                                    .shifts = ULM_GPU_COPY(arena, shifts, planes * t->sums_length),
                                    .n_sums = t->sums_length,
                                    .terms = terms,
                                    .n_terms = ULM_GPU_COPY(arena, t->n_terms, c->components),
                                    .n_shots = c->n_shots};
    half.lines = list_receivers(s, &t->das, 0, h->member, NULL, &half.n_lines);
    half.sums = ULM_GPU_ZEROS(arena, ulm_twin,
                              MIN(planes_at_once(&half), planes) * s->out.size[h->across] *
                                  ULM_GROUP_TWINS * half.n_sums);
    if (t->spans->len > 0)
        g_array_append_val(s->two_stage, half);
}

static void *create(ulm_gpu_batch *batch) {
    const ulm_compounding *c = &batch->compounding;
    sums s = {batch, batch->volumes.frames / 2, .plain = ULM_ARRAY(ulm_long_sum_arguments),
              .two_stage = ULM_ARRAY(ulm_sum_lines_arguments)};
    if (batch->job.options.method == ULM_BEAMFORM_DAS) {
        ulm_das das = ulm_das_new(&batch->job, c, ulm_baseband_for_das(&batch->job), 0);
        g_assert(s.twins % ULM_LONG_SUM_TWINS == 0);
        prepare(&s, &das);
        for (size_t shot = 0; shot < c->n_shots; shot++)
            plan_plain_sum(&s, &das, shot, &(ulm_half){0}, (ulm_route){true});
        ulm_das_clear(&das);
        return g_memdup2(&s, sizeof s);
    }
    ulm_two_stage_plan plan;
    ulm_two_stage_plan_init(&plan, &batch->job, c, 0);
    prepare(&s, &plan.das);
    for (const ulm_half *h = plan.halves; h < plan.halves + 2; h++) {
        for (size_t shot = 0; shot < c->n_shots; shot++)
            if (ulm_route_of(&plan, h, shot).heard)
                plan_plain_sum(&s, &plan.das, shot, h, ulm_route_of(&plan, h, shot));
        plan_half(&s, &plan, h);
    }
    ulm_two_stage_plan_clear(&plan);
    return g_memdup2(&s, sizeof s);
}

static void destroy(void *state) {
    sums *s = state;
    g_array_unref(s->plain);
    g_array_unref(s->two_stage);
    g_free(s);
}

static ulm_resample_arguments begin_shot(void *state, ulm_trace trace) {
    const sums *s = state;
    ulm_twin *shot = s->samples + trace.shot * shot_length(s);
    if (trace.group == 0)
        ulm_gpu()->zero(shot, shot_length(s) * sizeof *shot);
    return (ulm_resample_arguments){
        .resamplers = s->resamplers,
        .outputs = s->count,
        .period = s->count,
        .out = (ulm_pair *)(shot + trace.group * ULM_GROUP_TWINS * s->count),
        .output_stride = 2,
        .twin_stride = 2 * s->count,
        .odd_frame_stride = 1};
}

static void form(void *state, size_t groups) {
    const sums *s = state;
    const ulm_gpu_driver *gpu = ulm_gpu();
    gpu->zero(s->out.iq, 2 * s->twins * s->out.components * s->out.voxels * sizeof(ulm_pair));
    for (guint i = 0; i < s->plain->len; i++) {
        const ulm_long_sum_arguments *sum = &g_array_index(s->plain, ulm_long_sum_arguments, i);
        if (groups == 1)
            gpu->short_sum(sum->n_voxels, sum);
        else
            gpu->long_sum(
                sum->n_voxels * ulm_divide_up(groups * ULM_GROUP_TWINS, ULM_LONG_SUM_TWINS), sum);
    }
    for (guint i = 0; i < s->two_stage->len; i++) {
        ulm_sum_lines_arguments half = g_array_index(s->two_stage, ulm_sum_lines_arguments, i);
        for (; half.first_z < s->out.size[ULM_Z]; half.first_z += planes_at_once(&half)) {
            const size_t rows = MIN(planes_at_once(&half), s->out.size[ULM_Z] - half.first_z) *
                                s->out.size[1 - half.along];
            gpu->sum_lines(rows * half.n_sums, &half);
            gpu->add_terms(rows * ULM_GROUP_TWINS * half.length, &half);
        }
    }
}

const ulm_gpu_method ulm_gpu_sums_method = {create, destroy, begin_shot, NULL, form};
