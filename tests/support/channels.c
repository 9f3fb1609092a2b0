#include "support/channels.h"

ulm_acquisition square_probe(size_t side) {
    ulm_acquisition a = {.n_elements = side * side,
                         .n_waves = 1,
                         .n_samples = 200,
                         .sound_speed_m_s = SOUND_SPEED,
                         .sampling_frequency_hz = FREQUENCY,
                         .modulation_frequency_hz = FREQUENCY,
                         .center_frequency_hz = FREQUENCY,
                         .fractional_bandwidth = 0.5,
                         .firing_rate_hz = NAN};
    ulm_acquisition_allocate(&a);
    const double middle = ((double)side - 1) / 2;
    for (size_t row = 0; row < side; row++)
        for (size_t column = 0; column < side; column++)
            a.elements[row * side + column] =
                (ulm_element){.position_m = {((double)column - middle) * 0.3 * MM,
                                             ((double)row - middle) * 0.3 * MM},
                              .size_m = {0.275 * MM, 0.275 * MM}};
    a.waves[0] = (ulm_wave){.direction = {0, 0, 1}, .sound_speed_m_s = SOUND_SPEED};
    return a;
}

ulm_grid voxel_at(double x_mm, double y_mm, double z_mm) {
    return (ulm_grid){{x_mm * MM, y_mm * MM, z_mm * MM}, {0.1 * MM, 0.1 * MM, 0.1 * MM}, {1, 1, 1}};
}

ulm_beamform_job plain_job(const ulm_acquisition *acquisition, ulm_grid grid) {
    return (ulm_beamform_job){.acquisition = acquisition,
                              .grid = grid,
                              .options = {.method = ULM_BEAMFORM_DAS, .window = ULM_BOXCAR}};
}

typedef struct {
    const ulm_acquisition *acquisition;
    sample_formula *formula;
    const void *context;
    double complex *values;
} recipe;

static ulm_status supply(void *context, ulm_channel_request request, ulm_channel_view *view,
                         ulm_error *err) {
    (void)err;
    const recipe *r = context;
    const size_t channels = r->acquisition->n_elements, samples = r->acquisition->n_samples;
    for (size_t i = 0; i < request.frames * channels * samples; i++)
        r->values[i] = r->formula(
            r->context, (sample_index){request.first_frame + i / samples / channels, request.wave,
                                       i / samples % channels, i % samples});
    *view = (ulm_channel_view){ULM_F64};
    for (size_t f = 0; f < request.frames; f++) {
        const char *real = (const char *)(r->values + f * channels * samples);
        view->frames[f] =
            (ulm_stored_frame){{real, r->acquisition->is_rf ? NULL : real + sizeof(double)},
                               (ptrdiff_t)(samples * sizeof *r->values),
                               sizeof *r->values};
    }
    return ULM_OK;
}

float complex *beamform_formula(ulm_beamform_job job, size_t frames, sample_formula *formula,
                                const void *context) {
    ulm_error err = {{0}};
    cr_assert_eq(ulm_beamform_settle(&job, &err), ULM_OK, "%s", err.text);
    ulm_volumes volumes = {.box = ulm_grid_box(&job.grid), .frames = frames, .components = 1};
    volumes.iq = ulm_buffer(frames * ulm_frame_stride(&volumes), sizeof(float complex));
    g_autofree double complex *values = ulm_buffer(
        ULM_LANE_FRAMES * job.acquisition->n_elements * job.acquisition->n_samples, sizeof *values);
    g_autoptr(ulm_beamformer) beamformer = ulm_beamformer_new(&job);
    cr_expect_eq(ulm_beamformer_run(beamformer, supply,
                                    &(recipe){job.acquisition, formula, context, values}, 0,
                                    &volumes, 1, &err),
                 ULM_OK, "%s", err.text);
    return volumes.iq;
}
