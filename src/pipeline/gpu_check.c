#include "pipeline/gpu_check.h"

#include "base/memory.h"
#include "base/random.h"
#include "beamform/gpu_beamformer.h"
#include "clutter/clutter.h"
#include "gpu/gpu.h"
#include "localize/search.h"

enum { EDGE = 12, FRAMES = 16, VALUES = EDGE * EDGE * EDGE * FRAMES };

/* Of the values' RMS. Rounding a deep echo's phase gives a tenth of this. */
static const double tolerance = 2e-3;

/* `both` holds the CPU's values, then the GPU's. */
static ulm_status compare(const float complex *both, size_t count, const char *what,
                          ulm_error *err) {
    double energy = 0, difference = 0;
    ULM_TRY(ulm_gpu_status(err));
    for (size_t i = 0; i < count; i++) {
        energy += ulm_power(both[i]);
        difference += ulm_power(both[i] - both[count + i]);
    }
    return difference <= ulm_square(tolerance) * energy
               ? ULM_OK
               : ulm_fail(err, "the GPU's %s differ from the CPU's", what);
}

typedef struct {
    const ulm_acquisition *acquisition;
    float *values;
} noise;

/* Each frame and wave starts a little later in the same noise. */
static ulm_status read_noise(void *context, ulm_channel_request request, ulm_channel_view *view,
                             ulm_error *err) {
    const noise *n = context;
    const ulm_acquisition *a = n->acquisition;
    (void)err;
    *view = (ulm_channel_view){ULM_F32};
    for (size_t f = 0; f < request.frames; f++) {
        const float *first = n->values + 2 * (request.wave + request.first_frame + f);
        view->frames[f] =
            (ulm_stored_frame){{(const char *)first, a->is_rf ? NULL : (const char *)(first + 1)},
                               (ptrdiff_t)(a->n_samples * sizeof(float complex)),
                               sizeof(float complex)};
    }
    return ULM_OK;
}

/* The block lies at the grid's middle depth, and along x and y in its middle or first corner. */
static ulm_status check_beamformer(ulm_beamform_job job, bool in_corner, size_t frames,
                                   ulm_error *err) {
    const ulm_acquisition *a = job.acquisition;
    ULM_EACH_AXIS (k) {
        const int size = MIN(job.grid.size[k], EDGE);
        const int skipped = in_corner && k != ULM_Z ? 0 : (job.grid.size[k] - size) / 2;
        job.grid.origin_m[k] = ulm_grid_at(&job.grid, k, skipped);
        job.grid.size[k] = size;
    }
    const ulm_beamform_needs needs = ulm_beamform_needs_of(&job);
    const size_t floats = 2 * (a->n_elements * a->n_samples + a->n_waves + FRAMES);
    g_autofree float *samples = g_new(float, floats);
    ulm_random random = {1};
    for (size_t i = 0; i < floats; i++)
        samples[i] = (float)ulm_uniform(&random, -1, 1);
    ulm_volumes out = {NULL, ulm_grid_box(&job.grid), MIN(frames, needs.batch_frames),
                       needs.components};
    const size_t count = out.frames * ulm_frame_stride(&out);
    g_autofree float complex *both = ULM_BUFFER(float complex, 2 * count);
    g_autoptr(ulm_beamformer) cpu = ulm_beamformer_new(&job);
    g_autoptr(ulm_gpu_beamformer) gpu = ulm_gpu_beamformer_new(&job);
    out.iq = both;
    ULM_TRY(ulm_beamformer_run(cpu, read_noise, &(noise){a, samples}, 0, &out, 1, err));
    out.iq = both + count;
    ULM_TRY(ulm_gpu_beamformer_run(gpu, read_noise, &(noise){a, samples}, 0, &out, 1, err));
    return compare(both, count, "volumes", err);
}

/* Still tissue and noise, with one bright voxel in each frame. */
static ulm_status make_scene(void *context, ulm_frames batch, const ulm_volumes *targets,
                             size_t n_targets, ulm_error *err) {
    ulm_random random = {2};
    (void)context, (void)n_targets, (void)err;
    for (size_t f = 0; f < batch.count; f++)
        for (size_t v = 0, voxels = ulm_box_voxels(targets->box); v < voxels; v++)
            ulm_volume(targets, f, 0)[v] =
                (float complex)(30 * ulm_turn(0.1 * (double)(v + f)) +
                                ulm_uniform(&random, 0, 1) * ulm_turn(ulm_uniform(&random, 0, 1)) +
                                (v == 101 * f ? 20 : 0));
    return ULM_OK;
}

static void copy_sites(void *context, const ulm_frame *frame, size_t index, size_t block,
                       GArray *spots) {
    const ulm_canvas *canvas = &frame->sites->canvas;
    (void)block, (void)spots;
    ulm_canvas_copy_out(canvas, frame->volume, canvas->box,
                        (float complex *)context + index * ulm_box_voxels(canvas->box));
}

static ulm_status filter_and_select(bool on_gpu, void *sites, ulm_error *err) {
    const ulm_imaging imaging = {{.step_m = {1, 1, 1}, .size = {EDGE, EDGE, EDGE}}, 2};
    const ulm_blocks blocks = {ulm_grid_box(&imaging.grid), .along = {1, 1, 1}, .count = 1};
    g_auto(ulm_field) field = ulm_field_new(MPI_COMM_SELF, &blocks, FRAMES, 1, NULL);
    ulm_field_reserve_gpu(&field, FRAMES, on_gpu ? INFINITY : 0);
    if (on_gpu && !field.on_gpu[0])
        return ulm_fail(err, "the GPU is out of memory");
    ULM_TRY(ulm_field_fill(&field, FRAMES, FRAMES, make_scene, NULL, err));
    ulm_field_move(&field, true, true);
    g_auto(ulm_tissue) tissue = {0};
    double singular_values[FRAMES];
    ULM_TRY(ulm_clutter_filter(&field, &(ulm_clutter_options){1, 0, true}, &tissue, singular_values,
                               err));
    g_auto(ulm_calibration) calibration = ulm_calibration_new(&imaging);
    calibration.optics = (ulm_optics){.blur = 0.7, .blur_noise = 1};
    g_auto(ulm_whitener) whitener = ulm_whitener_new(&field, &calibration);
    ulm_search_frames(
        &(ulm_search){
            {&calibration}, &whitener, .site_power = 120, .take = copy_sites, .context = sites},
        FRAMES);
    return ULM_OK;
}

ulm_status ulm_check_gpu(const ulm_beamform_job *job, ulm_error *err) {
    g_autofree float complex *both = ULM_BUFFER(float complex, 2 * VALUES);
    if (job) { /* a short batch, and voxels past a line's end, take other kernels */
        ULM_TRY(check_beamformer(*job, false, FRAMES, err));
        ULM_TRY(check_beamformer(*job, true, 3, err));
    }
    ULM_TRY(filter_and_select(false, both, err));
    ULM_TRY(filter_and_select(true, both + VALUES, err));
    return compare(both, VALUES, "filtered sites", err);
}
