/* Checks a beamforming job, and chooses its aperture and its method. */
#include "beamform/method.h"

const char *const ulm_beamform_choices[] = {"auto", "das", "fk", "two-stage", NULL};
const char *const ulm_window_choices[] = {"boxcar", "tukey", "hann", NULL};

const ulm_beamform_method *const ulm_beamform_methods[] = {
    [ULM_BEAMFORM_DAS] = &ulm_das_method,
    [ULM_BEAMFORM_FK] = &ulm_fk_method,
    [ULM_BEAMFORM_TWO_STAGE] = &ulm_two_stage_method,
};

/* The aperture ends where an element's sensitivity has fallen to 45%: beyond that angle it adds
 * more noise than echo. Small elements stop at 0.6, which half-wavelength voxels can still hold. */
static double f_number_for(const ulm_acquisition *a) {
    const double width_m = ulm_element_width(a);
    int hundredths = 60;
    for (; hundredths < 400; hundredths += 5) {
        const double angle = atan(50.0 / hundredths);
        const double phase = M_PI * width_m / ulm_wavelength(a) * sin(angle);
        if (phase < M_PI && sin(phase) * cos(angle) >= 0.45 * phase)
            break;
    }
    return hundredths / 100.0;
}

void ulm_recorded_depths(const ulm_acquisition *a, double span_m[2]) {
    const double last_s = a->first_sample_s + (double)(a->n_samples - 1) / a->sampling_frequency_hz;
    span_m[0] = INFINITY;
    span_m[1] = -INFINITY;
    for (size_t w = 0; w < a->n_waves; w++) {
        const double delay_s = a->waves[w].delay_s;
        span_m[0] = fmin(span_m[0], fmax(a->first_sample_s + delay_s, 0) * a->sound_speed_m_s / 2);
        span_m[1] = fmax(span_m[1], (last_s + delay_s) * a->sound_speed_m_s / 2);
    }
}

static ulm_status check_reach(const ulm_beamform_job *job, ulm_error *err) {
    const ulm_acquisition *a = job->acquisition;
    const ulm_grid *grid = &job->grid;
    const double near_m = grid->origin_m[ULM_Z], slack_m = 4 * ulm_wavelength(a);
    const double far_m = ulm_grid_at(grid, ULM_Z, grid->size[ULM_Z] - 1);
    double span_m[2];
    ulm_recorded_depths(a, span_m);
    if (near_m < span_m[0] - slack_m || far_m > span_m[1] + slack_m || near_m > span_m[1] ||
        far_m < span_m[0])
        return ulm_refuse(err,
                          "grid.z_mm, %g to %g, lies outside the recorded depth of %.2f to %.2f mm",
                          near_m * 1e3, far_m * 1e3, span_m[0] * 1e3, span_m[1] * 1e3);
    const double aside_m = fmin(far_m / (2 * job->options.f_number), span_m[1]);
    for (int k = ULM_X; k <= ULM_Y; k++) {
        const double low_m = grid->origin_m[k], high_m = ulm_grid_at(grid, k, grid->size[k] - 1);
        double probe_m[2];
        ulm_probe_span(a, k, probe_m);
        if (low_m > probe_m[1] + aside_m || high_m < probe_m[0] - aside_m)
            return ulm_refuse(err,
                              "grid.%c_mm, %g to %g, lies out of sight of the probe, which spans "
                              "%.2f to %.2f mm",
                              'x' + k, low_m * 1e3, high_m * 1e3, probe_m[0] * 1e3,
                              probe_m[1] * 1e3);
    }
    return ULM_OK;
}

/* The fastest of a usable size; failing that, the smallest. The job's own memory has no say, or a
 * study would change with where it runs. */
static ulm_beamform_choice cheapest(const ulm_beamform_job *job) {
    g_auto(ulm_compounding) compounding =
        ulm_compounding_new(job->acquisition, &job->options.compounding);
    ulm_beamform_choice best = ULM_BEAMFORM_DAS;
    ulm_cost least = ulm_das_method.cost(job, &compounding);
    for (size_t m = ULM_BEAMFORM_DAS + 1; m < G_N_ELEMENTS(ulm_beamform_methods); m++) {
        if (ulm_beamform_methods[m]->obstacle(job))
            continue;
        const ulm_cost cost = ulm_beamform_methods[m]->cost(job, &compounding);
        const bool both_fit = fmax(cost.bytes, least.bytes) <= 8e9;
        if (both_fit ? cost.nanoseconds < least.nanoseconds : cost.bytes < least.bytes) {
            best = (ulm_beamform_choice)m;
            least = cost;
        }
    }
    return best;
}

ulm_status ulm_beamform_settle(ulm_beamform_job *job, ulm_error *err) {
    ulm_beamform_options *options = &job->options;
    if (isnan(options->f_number))
        options->f_number = f_number_for(job->acquisition);
    ULM_TRY(check_reach(job, err));
    const char *obstacle = ulm_compounding_obstacle(job->acquisition, &options->compounding);
    if (obstacle)
        return ulm_refuse(err, "%s", obstacle);
    if (options->method == ULM_BEAMFORM_AUTO)
        options->method = cheapest(job);
    obstacle = ulm_beamform_methods[options->method]->obstacle(job);
    if (obstacle)
        return ulm_refuse(err,
                          "beamform.method: %s cannot serve this recording, as %s; choose auto",
                          ulm_beamform_choices[options->method], obstacle);
    return ULM_OK;
}
