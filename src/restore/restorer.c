#include "restore/restorer.h"

#include "restore/diffusion.h"

const char *const ulm_restore_methods[] = {"tikhonov", "fista", "tv",    "unrolled",
                                           "pnp",      "drus",  "wdrus", NULL};

static const struct {
    ulm_solver *solve; /* NULL for those that sample */
    int iterations;
    int images; /* that it holds at once */
} methods[] = {
    [ULM_TIKHONOV] = {ulm_solve_tikhonov, 30, 5},
    [ULM_FISTA] = {ulm_solve_fista, 80, 4},
    [ULM_TV] = {ulm_solve_tv, 12, 11},
    [ULM_UNROLLED] = {ulm_solve_unrolled, 0, 5},
    [ULM_PNP] = {ulm_solve_pnp, 16, 13},
    [ULM_DRUS] = {NULL, 50, 13},
    [ULM_WDRUS] = {NULL, 50, 13},
};

/* H knows neither how an element's sensitivity changes with frequency, nor what lies out of the
 * plane. */
static const double model_error_db = -25;

/* A beamforming method that only takes the samples in. */
typedef struct {
    ulm_das das;
    ulm_echo_spectrum *spectrum; /* while it calibrates */
} listener;

static void *create_listener(const ulm_beamform_job *job, const ulm_compounding *compounding) {
    const listener l = {ulm_das_new(job, compounding, ulm_model_baseband(job), 1)};
    return g_memdup2(&l, sizeof l);
}

static void destroy_listener(void *state) {
    ulm_das_clear(state);
    g_free(state);
}

static void take_trace(void *state, ulm_trace trace, const ulm_lanes *samples) {
    const listener *l = state;
    if (l->spectrum && samples)
        ulm_echo_spectrum_add(l->spectrum, samples);
    ulm_das_take(state, trace, samples);
}

static void form_nothing(void *state, const ulm_volumes *targets, size_t n_targets) {
    (void)state, (void)targets, (void)n_targets;
}

static const ulm_beamform_method listening = {1, .create = create_listener, destroy_listener,
                                              take_trace, form_nothing};

void ulm_restorer_init(ulm_restorer *r, const ulm_beamform_job *job,
                       const ulm_restore_options *options, const float *parameters) {
    *r = (ulm_restorer){options, parameters, *job->acquisition, *job};
    r->acquisition.fractional_bandwidth = NAN;
    r->job.acquisition = &r->acquisition;
    r->job.options.matched_filter = false;
    r->job.grid = ulm_grid_with_margins(&job->grid, ulm_wavelength(job->acquisition), &r->inner);
}

void ulm_restorer_clear(ulm_restorer *r) {
    ulm_echo_model_clear(&r->model);
    ulm_basis_clear(&r->basis);
    g_clear_pointer(&r->intake, ulm_beamformer_free);
}

double ulm_restorer_bytes(const ulm_restorer *r) {
    g_auto(ulm_compounding) c = ulm_compounding_new(&r->acquisition, &r->job.options.compounding);
    const ulm_box box = ulm_grid_box(&r->job.grid);
    const double voxels = (double)box.size[0] * box.size[1] * box.size[2];
    const ulm_patches patches = ulm_patches_of(box);
    const double basis =
        ulm_square((double)patches.voxels) * (sizeof(float complex) * (double)patches.count + 48);
    return ulm_das_sample_bytes(&r->job, c.n_shots + 1, ulm_model_baseband(&r->job)) +
           voxels * (double)((size_t)(methods[r->options->method].images + 1) * sizeof(ulm_lanes) +
                             c.n_shots * sizeof(float[4])) +
           (ulm_restore_samples(r->options) ? basis : 0);
}

ulm_status ulm_restorer_calibrate(ulm_restorer *r, ulm_channel_source *source, void *context,
                                  ulm_error *err) {
    r->intake = ulm_beamformer_by(&r->job, &listening);
    listener *l = ulm_beamformer_state(r->intake);
    ulm_echo_spectrum spectrum = ulm_echo_spectrum_new(&r->job, &l->das.baseband);
    l->spectrum = &spectrum;
    const ulm_status status =
        ulm_beamformer_run(r->intake, source, context, 0, &(ulm_volumes){.frames = 1}, 0, err);
    const ulm_pulse pulse = ulm_pulse_of(&spectrum);
    g_clear_pointer(&l->spectrum, ulm_echo_spectrum_clear);
    ULM_TRY(status);
    if (!(pulse.echo_density > 0))
        return ulm_refuse(
            err, "the first frame is silent over the grid, so the pulse cannot be measured");
    const double measured = pulse.noise_density / pulse.echo_density;
    const double share = isnan(r->options->noise_db) ? measured + pow(10, model_error_db / 10)
                                                     : pow(10, r->options->noise_db / 10);
    r->model = ulm_echo_model_new(&l->das, &pulse);
    r->measured_noise_db = 10 * log10(measured + 1e-12);
    r->noise = sqrt(share * pulse.echo_density * l->das.baseband.rate_hz);
    r->ridge = share * r->model.largest / 2;
    r->basis = ulm_basis_new(r->model.box);
    return ULM_OK;
}

static void store(const ulm_restorer *r, const ulm_lanes *x, const ulm_volumes *target,
                  float *uncertainty) {
    const bool sampled = ulm_restore_samples(r->options);
    ULM_EACH_ROW (r->inner, y, z)
        for (int i = r->inner.low[0]; i < r->inner.low[0] + r->inner.size[0]; i++) {
            const ulm_lanes *value = &x[ulm_box_index(r->model.box, i, y, z)];
            const size_t place = ulm_box_index(r->inner, i, y, z);
            float complex mean = 0;
            float squares = 0;
            ULM_EACH_LANE (l)
                mean += value->frame[l] / ULM_LANE_FRAMES;
            ULM_EACH_LANE (l)
                squares += ulm_power(value->frame[l] - mean) / (ULM_LANE_FRAMES - 1);
            for (size_t f = 0; f < target->frames; f++)
                ulm_volume(target, f, 0)[place] =
                    (float)r->noise * (sampled ? mean : value->frame[f]);
            if (sampled)
                uncertainty[place] = (float)r->noise * sqrtf(squares);
        }
}

ulm_status ulm_restorer_run(ulm_restorer *r, ulm_channel_source *source, void *context,
                            size_t first_frame, const ulm_volumes *target, float *uncertainty,
                            ulm_error *err) {
    const ulm_restore_options *o = r->options;
    const size_t n = r->model.voxels,
                 traces = r->model.das->compounding->n_shots * r->acquisition.n_elements;
    g_autofree ulm_lanes *b = ULM_BUFFER(ulm_lanes, n), *x = ULM_BUFFER(ulm_lanes, n);
    /* The model keeps the first frame's channels, whichever frames share a batch. */
    g_autofree bool *modelled = g_memdup2(r->model.das->heard, traces);
    ULM_TRY(ulm_beamformer_run(r->intake, source, context, first_frame, target, 0, err));
    memcpy(r->model.das->heard, modelled, traces);
    ulm_model_adjoint(&r->model, r->model.das->samples, b);
    for (size_t v = 0; v < n; v++)
        for (int l = ULM_LANE_FRAMES - 1; l >= 0; l--)
            b[v].frame[l] = b[v].frame[ulm_restore_samples(o) ? 0 : l] / (float)r->noise;
    const ulm_problem problem = {&r->model, b, r->ridge,
                                 o->iterations > 0 ? o->iterations : methods[o->method].iterations,
                                 r->parameters};
    if (ulm_restore_samples(o))
        ulm_sample_by_diffusion(&problem, &r->basis, o->method == ULM_WDRUS,
                                ulm_random_stream((uint64_t)o->seed, first_frame), x);
    else
        methods[o->method].solve(&problem, x);
    store(r, x, target, uncertainty);
    return ULM_OK;
}
