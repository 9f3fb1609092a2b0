/* Plane-wave beamforming in the Fourier domain.
 *
 * Each channel is advanced by its transmit delay and transformed over y, x and time. The image's
 * spectrum at K is then the data's at the same Kx and Ky and at the frequency k = |K|^2 / (2 K.n),
 * weighted so that the image is delay-and-sum's (by stationary phase). The lattice's spectrum
 * repeats, which serves a pitch over half a wavelength.
 *
 * To stay in the caches, everything after the transform over y is done one Ky at a time. The way
 * back along x and y is a plain sum of harmonics, which allows any voxel size and offset. */
#include "base/memory.h"
#include "beamform/fk_plan.h"
#include "beamform/fk_tables.h"

#include <fftw3.h>
#include <string.h>

typedef struct {
    ulm_beamform_job job;
    const ulm_compounding *compounding;
    const ulm_kernels *kernels;
    ulm_fk_plan plan;
    ulm_fk_tables tables;
    size_t count,
        aliases; /* samples in the window; the most Ky that share one row of the lattice */
    fftwf_plan lateral[2], over_time, over_depth;
    ulm_lanes *channels;          /* (x site, y site, sample): one shot */
    ulm_lanes *rows;              /* (y frequency, shot, x site, sample) */
    ulm_lanes *padded[2];         /* (site, sample), a period long: a lateral transform's input */
    ulm_lanes *lines;             /* (shot, x frequency, sample); first the output over y */
    ulm_lanes *in_time, *spectra; /* one period; (shot, frequency) */
    ulm_lanes *in_kz, *in_z;      /* (component, one period); one period */
    ulm_lanes *by_kx;             /* (alias, component, z, Kx) */
    ulm_lanes *by_ky;             /* (component, z, Ky, x) */
    ulm_lanes *plane;             /* (y, x) */
    ulm_lanes *scratch;
} fk;

static size_t n_harmonics(const ulm_fk_axis *axis) {
    return 2 * axis->harmonics + 1;
}

static const char *obstacle(const ulm_beamform_job *job) {
    ulm_fk_plan plan;
    return ulm_fk_make_plan(job, &plan);
}

static double transform_work(double lines, size_t length) {
    return lines * (double)length * log2((double)length);
}

static ulm_cost cost(const ulm_beamform_job *job, const ulm_compounding *c) {
    ulm_fk_plan p;
    ulm_fk_make_plan(job, &p);
    const ulm_fk_axis *x = &p.axes[ULM_X], *y = &p.axes[ULM_Y];
    const double shots = (double)c->n_shots, count = (double)p.window.count,
                 components = (double)c->components;
    const double kx = (double)n_harmonics(x), ky = (double)n_harmonics(y);
    const double nx = job->grid.size[0], ny = job->grid.size[1], nz = job->grid.size[2];
    const double transforms =
        shots * (transform_work((double)x->sites * count, y->period) +
                 transform_work((double)y->period * count, x->period) +
                 transform_work((double)(x->period * y->period), p.time_period)) +
        transform_work(components * kx * ky, p.depth_period);
    const double lanes = (double)x->sites * count * (shots * (double)y->period + (double)y->sites) +
                         shots * (double)x->period * count + components * nz * (ky * nx + 4 * kx);
    return (ulm_cost){transforms + 1.5 * shots * kx * ky * count +
                          0.1 * components * nz * ky * nx * (kx + ny),
                      lanes * sizeof(ulm_lanes)};
}

/* Transforms `lines` interleaved lines of lanes. FFTW_MEASURE would give other bits on each run. */
static fftwf_plan plan_transform(size_t length, size_t lines, ulm_lanes *in, ulm_lanes *out,
                                 int sign) {
    const int width = (int)lines * ULM_LANE_FRAMES;
    return fftwf_plan_many_dft(1, &(int){(int)length}, width, in->frame, NULL, width, 1, out->frame,
                               NULL, width, 1, sign, FFTW_ESTIMATE | FFTW_PRESERVE_INPUT);
}

static ulm_lanes *lanes(size_t count) {
    return ULM_BUFFER(ulm_lanes, count);
}

static size_t spectrum_length(const fk *f) {
    return f->plan.time_period + ULM_FK_TAPS;
}

static void *create(const ulm_beamform_job *job, const ulm_compounding *c) {
    fk *f = g_new0(fk, 1);
    *f = (fk){.job = *job, .compounding = c, .kernels = ulm_best_kernels()};
    ulm_fk_make_plan(job, &f->plan);
    f->tables = ulm_fk_tables_new(job, c, &f->plan);
    const ulm_fk_axis *x = &f->plan.axes[ULM_X], *y = &f->plan.axes[ULM_Y];
    const size_t nx = (size_t)job->grid.size[0], ny = (size_t)job->grid.size[1],
                 nz = (size_t)job->grid.size[2];
    const size_t count = f->count = f->plan.window.count;
    f->aliases = ulm_divide_up(n_harmonics(y), y->period);
    f->channels = lanes(x->sites * y->sites * count);
    f->rows = lanes(y->period * c->n_shots * x->sites * count);
    f->lines = lanes(c->n_shots * x->period * count);
    f->in_time = lanes(f->plan.time_period);
    f->spectra = lanes(c->n_shots * spectrum_length(f));
    f->in_kz = lanes(c->components * f->plan.depth_period);
    f->in_z = lanes(f->plan.depth_period);
    f->by_kx = lanes(f->aliases * c->components * nz * n_harmonics(x));
    f->by_ky = lanes(c->components * nz * n_harmonics(y) * nx);
    f->plane = lanes(ny * nx);
    f->scratch = lanes(2 * MAX(x->period, y->period) + n_harmonics(x) + n_harmonics(y) + 2);
    for (int k = ULM_X; k <= ULM_Y; k++) {
        f->padded[k] = lanes(f->plan.axes[k].period);
        f->lateral[k] =
            plan_transform(f->plan.axes[k].period, 1, f->padded[k], f->scratch, FFTW_FORWARD);
    }
    f->over_time = plan_transform(f->plan.time_period, 1, f->in_time, f->spectra, FFTW_FORWARD);
    f->over_depth = plan_transform(f->plan.depth_period, 1, f->in_kz, f->in_z, FFTW_BACKWARD);
    return f;
}

static void destroy(void *state) {
    fk *f = state;
    ulm_lanes *const buffers[] = {f->channels, f->rows,    f->padded[0], f->padded[1], f->lines,
                                  f->in_time,  f->spectra, f->in_kz,     f->in_z,      f->by_kx,
                                  f->by_ky,    f->plane,   f->scratch};
    const fftwf_plan plans[] = {f->lateral[0], f->lateral[1], f->over_time, f->over_depth};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        g_free(buffers[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(plans); i++)
        fftwf_destroy_plan(plans[i]);
    ulm_fk_tables_clear(&f->tables);
    g_free(f);
}

/* `in` is (site, sample); frequency i of a sample goes to out[i * out_stride + sample]. */
static void transform_laterally(fk *f, int axis, const ulm_lanes *in, ulm_lanes *out,
                                size_t out_stride) {
    const ulm_fk_axis *a = &f->plan.axes[axis];
    for (size_t s = 0; s < f->count; s++) {
        f->kernels->copy_lanes(in + s, f->count, a->sites, f->padded[axis], 1);
        fftwf_execute(f->lateral[axis]);
        f->kernels->copy_lanes(f->scratch, 1, a->period, out + s, out_stride);
    }
}

static void take(void *state, ulm_trace trace, const ulm_lanes *samples) {
    fk *f = state;
    const ulm_acquisition *a = f->job.acquisition;
    const ulm_fk_axis *x = &f->plan.axes[ULM_X], *y = &f->plan.axes[ULM_Y];
    const ulm_fk_channel *channel = &f->tables.channels[trace.shot * a->n_elements + trace.channel];
    ulm_lanes *line = f->channels + channel->site * f->count;
    if (samples) {
        f->kernels->apply_banded(&channel->matrix, samples, f->in_time, 1);
        f->kernels->scale_lanes(f->in_time, f->tables.taper, channel->gain, f->count,
                                channel->shares_site, line);
    } else if (!channel->shares_site) {
        memset(line, 0, f->count * sizeof *line);
    }
    if (trace.channel + 1 < a->n_elements)
        return;
    for (size_t site = 0; site < x->sites; site++)
        transform_laterally(f, ULM_Y, f->channels + site * y->sites * f->count,
                            f->rows + (trace.shot * x->sites + site) * f->count,
                            f->compounding->n_shots * x->sites * f->count);
}

/* The middle of the window is time 0. The first frequencies are repeated after the last, so that an
 * interpolator's taps never wrap. */
static void transform_over_time(fk *f, const ulm_lanes *line, ulm_lanes *spectrum) {
    const size_t period = f->plan.time_period, before = f->count / 2;
    f->kernels->copy_lanes(line + before, 1, f->count - before, f->in_time, 1);
    f->kernels->copy_lanes(line, 1, before, f->in_time + period - before, 1);
    fftwf_execute_dft(f->over_time, f->in_time->frame, spectrum->frame);
    f->kernels->copy_lanes(spectrum, 1, ULM_FK_TAPS, spectrum + period, 1);
}

/* From the shots' spectra to one column of the image over z, at harmonics (kx, ky). */
static void migrate_column(fk *f, int kx, int ky, size_t alias) {
    const ulm_compounding *c = f->compounding;
    const size_t period = f->plan.depth_period, nz = (size_t)f->job.grid.size[ULM_Z];
    const size_t width = n_harmonics(&f->plan.axes[ULM_X]);
    ulm_fk_column column = ulm_fk_column_at(&f->tables, &f->plan, kx, ky);
    memset(f->in_kz, 0, c->components * period * sizeof *f->in_kz);
    bool any = false;
    for (size_t shot = 0; shot < c->n_shots; shot++)
        any |= f->kernels->migrate(&f->tables.setup, &column, &f->tables.shots[shot],
                                   f->spectra + shot * spectrum_length(f), f->in_kz);
    for (size_t m = 0; m < c->components && any; m++) { /* else it stays 0 for good */
        fftwf_execute_dft(f->over_depth, f->in_kz[m * period].frame, f->in_z->frame);
        f->kernels->copy_lanes(f->in_z, 1, nz,
                               f->by_kx + (alias * c->components + m) * nz * width +
                                   (size_t)(kx + (int)width / 2),
                               width);
    }
    for (size_t i = 0; i < c->components * nz && !any; i++)
        f->by_kx[(alias * c->components * nz + i) * width + (size_t)(kx + (int)width / 2)] =
            (ulm_lanes){0};
}

/* The lowest harmonic that the lattice sees as this frequency. */
static int first_alias(const ulm_fk_axis *axis, size_t frequency) {
    return (int)((frequency + axis->harmonics) % axis->period) - (int)axis->harmonics;
}

static void migrate_row(fk *f, size_t y_frequency) {
    const ulm_fk_axis *x = &f->plan.axes[ULM_X], *y = &f->plan.axes[ULM_Y];
    const size_t shots = f->compounding->n_shots, nx = (size_t)f->job.grid.size[ULM_X];
    const size_t depths = f->compounding->components * (size_t)f->job.grid.size[ULM_Z];
    const int first_ky = first_alias(y, y_frequency), last_ky = (int)y->harmonics;
    for (size_t shot = 0; shot < shots && first_ky <= last_ky; shot++)
        transform_laterally(f, ULM_X, f->rows + (y_frequency * shots + shot) * x->sites * f->count,
                            f->lines + shot * f->count, shots * f->count);
    for (size_t i = 0; i < x->period && first_ky <= last_ky; i++) {
        for (size_t shot = 0; shot < shots && first_alias(x, i) <= (int)x->harmonics; shot++)
            transform_over_time(f, f->lines + (i * shots + shot) * f->count,
                                f->spectra + shot * spectrum_length(f));
        for (int ky = first_ky, alias = 0; ky <= last_ky; ky += (int)y->period, alias++)
            for (int kx = first_alias(x, i); kx <= (int)x->harmonics; kx += (int)x->period)
                migrate_column(f, kx, ky, (size_t)alias);
    }
    const ulm_lanes *from = f->by_kx;
    for (int ky = first_ky; ky <= last_ky; ky += (int)y->period)
        for (size_t d = 0; d < depths; d++, from += n_harmonics(x))
            f->kernels->sum_harmonics(
                &f->tables.harmonics[ULM_X], from, 1,
                f->tables.depth_gain[d % (size_t)f->job.grid.size[ULM_Z]], f->scratch,
                f->by_ky + (d * n_harmonics(y) + (size_t)(ky + last_ky)) * nx, 1);
}

static void form(void *state, const ulm_volumes *targets, size_t n_targets) {
    fk *f = state;
    const ulm_fk_axis *y_axis = &f->plan.axes[ULM_Y];
    const int *size = f->job.grid.size;
    const size_t nx = (size_t)size[ULM_X];
    memset(f->in_time, 0, f->plan.time_period * sizeof *f->in_time);
    for (size_t frequency = 0; frequency < y_axis->period; frequency++)
        migrate_row(f, frequency);
    const ulm_lanes *from = f->by_ky;
    for (size_t m = 0; m < f->compounding->components; m++)
        for (int z = 0; z < size[ULM_Z]; z++, from += n_harmonics(y_axis) * nx) {
            for (size_t x = 0; x < nx; x++)
                f->kernels->sum_harmonics(&f->tables.harmonics[ULM_Y], from + x, nx, 1, f->scratch,
                                          f->plane + x, nx);
            for (int y = 0; y < size[ULM_Y]; y++)
                ulm_store_row(f->kernels, f->plane + (size_t)y * nx, (ulm_row_place){y, z, 0, m},
                              targets, n_targets);
        }
}

const ulm_beamform_method ulm_fk_method = {1, obstacle, cost, create, destroy, take, form};
