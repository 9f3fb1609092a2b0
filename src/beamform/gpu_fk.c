/* The method of fk.c on the GPU, where whole arrays are transformed at once and the sums of
 * harmonics are matrix products. */
#include "beamform/fk_tables.h"
#include "beamform/gpu_method.h"

typedef struct {
    ulm_gpu_batch *batch;
    ulm_fk_plan plan;
    ulm_fk_tables tables;
    size_t n_k[2], n_lines,
        n_volumes; /* image frequencies; the lattice's; frames times components */
    void *over_lattice, *over_depth;

    /* On the GPU. */
    const ulm_resampler *resamplers; /* (shot, channel) */
    const float *taper;
    const ulm_fk_aliased_column *columns;
    ulm_pair *harmonics[2]; /* (K, voxel) */
    const ulm_pair *depth_gain;
    ulm_pair *spectra; /* (frame, x, y, time), then their frequencies */
    ulm_pair *image;   /* (Ky, volume, Kx, Kz), then z for Kz */
    ulm_pair *by_ky;   /* (Ky, volume, z, x) */
} fk;

static void send_channels(fk *f) {
    ulm_gpu_arena *arena = f->batch->arena;
    const ulm_fk_axis *y = &f->plan.axes[ULM_Y];
    const size_t traces = f->batch->compounding.n_shots * f->batch->job.acquisition->n_elements;
    g_autofree ulm_resampler *resamplers = g_new(ulm_resampler, traces);
    ulm_resampler whole[ULM_FK_FRACTIONS];
    for (size_t q = 0; q < ULM_FK_FRACTIONS; q++)
        whole[q] = ulm_gpu_resampler(arena, &f->tables.resamplers[q]);
    for (size_t i = 0; i < traces; i++) {
        const ulm_fk_channel *c = &f->tables.channels[i];
        const ulm_resampler *r = &whole[c->resampler];
        const size_t skipped = (size_t)(c->matrix.first - f->tables.resamplers[c->resampler].first);
        resamplers[i] = (ulm_resampler){r->first + skipped,
                                        r->weights + skipped * r->taps,
                                        r->taps,
                                        {crealf(c->gain), cimagf(c->gain)},
                                        (c->site / y->sites * y->period + c->site % y->sites) *
                                            f->plan.time_period};
    }
    f->resamplers = ULM_GPU_COPY(arena, resamplers, traces);
    f->taper = ULM_GPU_COPY(arena, f->tables.taper, f->plan.window.count);
}

/* The lattice's frequency that an image frequency, counted from the lowest, repeats. */
static size_t alias_of(const ulm_fk_axis *axis, size_t index) {
    return (index + axis->period - axis->harmonics % axis->period) % axis->period;
}

static void send_columns(fk *f) {
    const ulm_fk_axis *x = &f->plan.axes[ULM_X], *y = &f->plan.axes[ULM_Y];
    const size_t count = f->n_k[ULM_X] * f->n_k[ULM_Y];
    g_autofree ulm_fk_aliased_column *columns = g_new(ulm_fk_aliased_column, count);
    for (size_t i = 0; i < count; i++) {
        const size_t kx = i % f->n_k[ULM_X], ky = i / f->n_k[ULM_X];
        columns[i] = (ulm_fk_aliased_column){
            ulm_fk_column_at(&f->tables, &f->plan, (int)kx - (int)x->harmonics,
                             (int)ky - (int)y->harmonics),
            (uint32_t)(alias_of(x, kx) * y->period + alias_of(y, ky))};
    }
    f->columns = ULM_GPU_COPY(f->batch->arena, columns, count);
}

static void send_ways_back(fk *f) {
    const ulm_grid *grid = &f->batch->job.grid;
    for (int k = ULM_X; k <= ULM_Y; k++) {
        const size_t size = (size_t)grid->size[k];
        g_autofree float complex *matrix = g_new(float complex, f->n_k[k] * size);
        for (size_t i = 0; i < f->n_k[k] * size; i++)
            matrix[i] = (float complex)ulm_fk_harmonic(
                &f->plan.axes[k], grid, k, (int)(i / size) - (int)f->plan.axes[k].harmonics,
                i % size);
        f->harmonics[k] = ULM_GPU_COPY(f->batch->arena, matrix, f->n_k[k] * size);
    }
    g_autofree ulm_pair *gains = g_new(ulm_pair, (size_t)grid->size[ULM_Z]);
    for (int z = 0; z < grid->size[ULM_Z]; z++)
        gains[z] = pair_of(f->tables.depth_gain[z], 0);
    f->depth_gain = ULM_GPU_COPY(f->batch->arena, gains, (size_t)grid->size[ULM_Z]);
}

static size_t n_columns(const fk *f) {
    return f->n_k[ULM_Y] * f->n_volumes * f->n_k[ULM_X];
}

static void *create(ulm_gpu_batch *batch) {
    fk f = {batch, .n_volumes = ULM_LANE_FRAMES * batch->compounding.components};
    ulm_fk_make_plan(&batch->job, &f.plan);
    f.tables = ulm_fk_tables_new(&batch->job, &batch->compounding, &f.plan);
    const ulm_fk_axis *axes = f.plan.axes;
    const int *size = batch->job.grid.size;
    int lengths[3], n_axes = 0;
    for (int k = ULM_X; k <= ULM_Y; k++) {
        f.n_k[k] = 2 * axes[k].harmonics + 1;
        if (axes[k].period > 1)
            lengths[n_axes++] = (int)axes[k].period;
    }
    lengths[n_axes++] = (int)f.plan.time_period;
    f.n_lines = axes[ULM_X].period * axes[ULM_Y].period;
    f.spectra =
        ULM_GPU_ZEROS(batch->arena, ulm_pair, ULM_LANE_FRAMES * f.n_lines * f.plan.time_period);
    f.image = ULM_GPU_ZEROS(batch->arena, ulm_pair, n_columns(&f) * f.plan.depth_period);
    f.by_ky = ULM_GPU_ZEROS(batch->arena, ulm_pair,
                            f.n_k[ULM_Y] * f.n_volumes * (size_t)size[ULM_Z] * (size_t)size[ULM_X]);
    f.over_lattice = ulm_gpu()->plan_transform(n_axes, lengths, ULM_LANE_FRAMES);
    f.over_depth = ulm_gpu()->plan_transform(1, &(int){(int)f.plan.depth_period}, n_columns(&f));
    send_channels(&f);
    send_columns(&f);
    send_ways_back(&f);
    return g_memdup2(&f, sizeof f);
}

static void destroy(void *state) {
    fk *f = state;
    ulm_gpu()->free_transform(f->over_lattice);
    ulm_gpu()->free_transform(f->over_depth);
    ulm_fk_tables_clear(&f->tables);
    g_free(f);
}

static ulm_resample_arguments begin_shot(void *state, ulm_trace trace) {
    const fk *f = state;
    const size_t frame = f->n_lines * f->plan.time_period;
    if (trace.shot == 0)
        ulm_gpu()->zero(f->image, n_columns(f) * f->plan.depth_period * sizeof *f->image);
    ulm_gpu()->zero(f->spectra, ULM_LANE_FRAMES * frame * sizeof *f->spectra);
    return (ulm_resample_arguments){
        .resamplers = f->resamplers + trace.shot * f->batch->job.acquisition->n_elements,
        .taper = f->taper,
        .outputs = f->plan.window.count,
        .origin = f->plan.window.count / 2,
        .period = f->plan.time_period,
        .out = f->spectra,
        .output_stride = 1,
        .twin_stride = 2 * frame,
        .odd_frame_stride = frame};
}

static void end_shot(void *state, ulm_trace trace) {
    const fk *f = state;
    ulm_migrate_arguments migrate = {f->tables.setup, f->tables.shots[trace.shot],
                                     f->columns,      f->n_k[ULM_X],
                                     f->n_lines,      f->spectra,
                                     f->image};
    migrate.shot.mix = f->batch->mix + trace.shot;
    ulm_gpu()->transform(f->over_lattice, f->spectra, -1);
    ulm_gpu()->migrate(f->n_k[ULM_X] * f->n_k[ULM_Y] * f->plan.depth_period, &migrate);
}

static void form(void *state, size_t groups) {
    const fk *f = state;
    const ulm_volumes *out = &f->batch->volumes;
    const size_t nx = (size_t)out->box.size[ULM_X], ny = (size_t)out->box.size[ULM_Y],
                 nz = (size_t)out->box.size[ULM_Z], period = f->plan.depth_period;
    g_assert(groups == 1);
    ulm_gpu()->transform(f->over_depth, f->image, 1);
    ulm_gpu()->multiply(&(ulm_gpu_product){nx,
                                           nz,
                                           f->n_k[ULM_X],
                                           f->n_k[ULM_Y] * f->n_volumes,
                                           1,
                                           0,
                                           {f->harmonics[ULM_X], 'N', nx, 0},
                                           {f->image, 'T', period, f->n_k[ULM_X] * period},
                                           {f->by_ky, 'N', nx, nz * nx}});
    ulm_gpu()->multiply(&(ulm_gpu_product){nx,
                                           ny,
                                           f->n_k[ULM_Y],
                                           f->n_volumes * nz,
                                           1,
                                           0,
                                           {f->by_ky, 'N', f->n_volumes * nz * nx, nx},
                                           {f->harmonics[ULM_Y], 'T', ny, 0},
                                           {out->iq, 'N', nx, ny * nx}});
    ulm_copy_box_arguments scale = ulm_gpu_box_copy(out->box, out->iq, out->box, out->iq, out->box);
    scale.volumes = f->n_volumes;
    scale.gains = f->depth_gain;
    scale.gain_strides[ULM_Z] = 1;
    ulm_gpu()->copy_box(ulm_box_voxels(out->box), &scale);
}

const ulm_gpu_method ulm_gpu_fk_method = {create, destroy, begin_shot, end_shot, form};
