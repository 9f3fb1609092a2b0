#include "beamform/fk_plan.h"

static const double steepest_slope = 1.75; /* 60 degrees: past it, the periods grow without end */

/* FFTW is fastest with small factors. */
static size_t fast_length(double least) {
    for (size_t length = (size_t)ceil(fmax(least, 1));; length++) {
        size_t odd = length;
        while (odd % 2 == 0)
            odd /= 2;
        if (odd == 1 || odd == 3 || odd == 5 || odd == 7 || odd == 9 || odd == 15 || odd == 25)
            return length;
    }
}

/* The lattice of the smallest spacing; false if the elements keep to none. */
static bool find_lattice(const ulm_acquisition *a, int k, ulm_fk_axis *axis) {
    const double tolerance_m = 0.02 * ulm_wavelength(a);
    double span_m[2], pitch_m = INFINITY;
    ulm_probe_span(a, k, span_m);
    *axis = (ulm_fk_axis){.origin_m = span_m[0], .pitch_m = 1, .sites = 1, .period = 1};
    if (span_m[1] - span_m[0] < tolerance_m)
        return true;
    for (size_t e = 0; e < a->n_elements; e++) {
        const double at_m = a->elements[e].position_m[k];
        const double gaps_m[] = {at_m - span_m[0], span_m[1] - at_m,
                                 fabs(at_m - a->elements[a->n_elements / 2].position_m[k])};
        for (size_t i = 0; i < G_N_ELEMENTS(gaps_m); i++)
            pitch_m = gaps_m[i] > 5 * tolerance_m ? fmin(pitch_m, gaps_m[i]) : pitch_m;
    }
    if (isinf(pitch_m))
        return false;
    axis->sites = (size_t)lround((span_m[1] - span_m[0]) / pitch_m) + 1;
    axis->pitch_m = (span_m[1] - span_m[0]) / (double)(axis->sites - 1);
    for (size_t e = 0; e < a->n_elements; e++)
        if (fabs(remainder(a->elements[e].position_m[k] - span_m[0], axis->pitch_m)) > tolerance_m)
            return false;
    return true;
}

static const char *check_probe(const ulm_beamform_job *job, ulm_fk_plan *plan) {
    const ulm_acquisition *a = job->acquisition;
    double face_m[2];
    ulm_probe_span(a, ULM_Z, face_m);
    plan->face_m = face_m[0];
    if (ulm_is_row_column(a))
        return "its probe is a row-column one";
    if (face_m[1] - face_m[0] > 0.02 * ulm_wavelength(a))
        return "its probe is not flat";
    for (int k = ULM_X; k <= ULM_Y; k++) {
        ulm_fk_axis *axis = &plan->axes[k];
        if (!find_lattice(a, k, axis))
            return "its elements are not on a lattice";
        const double half_length_m = ulm_line_half_length(a, 0, k);
        const bool in_plane =
            job->grid.size[k] == 1 && fabs(job->grid.origin_m[k] - axis->origin_m) <=
                                          half_length_m + 0.02 * ulm_wavelength(a);
        if (axis->sites == 1 ? !in_plane : half_length_m > 0)
            return "a linear array needs a grid one voxel thick, in its own plane";
    }
    return plan->axes[0].sites * plan->axes[1].sites > 1 ? NULL : "it has only one element";
}

static const char *check_waves(const ulm_acquisition *a, const ulm_fk_plan *plan) {
    if (!ulm_has_only_plane_waves(a))
        return "not all its waves are plane";
    for (const ulm_wave *wave = a->waves; wave < a->waves + a->n_waves; wave++) {
        if (fabs(wave->sound_speed_m_s / a->sound_speed_m_s - 1) > 1e-5)
            return "its waves and its medium have different sound speeds";
        if (wave->direction[ULM_Z] < 0.5)
            return "a wave is steered by over 60 degrees";
        for (int k = ULM_X; k <= ULM_Y; k++)
            if (plan->axes[k].sites == 1 && fabs(wave->direction[k]) > 1e-6)
                return "a wave is steered out of a linear array's plane";
    }
    return NULL;
}

/* The path there and back, over the depth, to an element seen at these slopes. */
static double path_per_depth(const ulm_acquisition *a, const double slopes[2], bool longest) {
    double extreme = longest ? 0 : 2;
    for (const ulm_wave *wave = a->waves; wave < a->waves + a->n_waves; wave++) {
        const double *n = wave->direction;
        const double most = n[ULM_Z] + fabs(n[ULM_X]) * slopes[0] + fabs(n[ULM_Y]) * slopes[1] +
                            ulm_length((double[]){slopes[0], slopes[1], 1});
        extreme = longest ? fmax(extreme, most) : fmin(extreme, 2 * n[ULM_Z]);
    }
    return extreme;
}

const char *ulm_fk_make_plan(const ulm_beamform_job *job, ulm_fk_plan *plan) {
    const ulm_acquisition *a = job->acquisition;
    const ulm_grid *grid = &job->grid;
    const char *obstacle = check_probe(job, plan);
    if (obstacle || (obstacle = check_waves(a, plan)))
        return obstacle;
    const double wavelength_m = ulm_wavelength(a), speed_m_s = a->sound_speed_m_s;
    const double near_m = grid->origin_m[ULM_Z] - plan->face_m;
    const double far_m = near_m + (grid->size[ULM_Z] - 1) * grid->step_m[ULM_Z];
    if (near_m < 0 || far_m < 10 * wavelength_m)
        return "the grid lies at the probe's face";

    /* A sharp edge in frequency would ring far past the aperture in space. One that fades as
     * the elements' sensitivity does also displaces bubbles least. */
    const double fresnel_m = sqrt(wavelength_m * far_m);
    const double highest_per_m = (a->center_frequency_hz + ulm_half_band(job)) / speed_m_s;
    double slopes[2] = {0, 0}, deep_slopes[2] = {0, 0};
    plan->soft_edge = fmax(0.5 * fresnel_m / far_m, fmin(0.2 / job->options.f_number, 0.2));
    for (int k = ULM_X; k <= ULM_Y; k++) {
        ulm_fk_axis *axis = &plan->axes[k];
        const double last_m = axis->origin_m + (double)(axis->sites - 1) * axis->pitch_m;
        const double farthest_m = fmax(ulm_grid_at(grid, k, grid->size[k] - 1) - axis->origin_m,
                                       last_m - grid->origin_m[k]);
        axis->slope = 0.5 / job->options.f_number;
        if (job->options.window == ULM_BOXCAR || isinf(axis->slope)) /* no element is further out */
            axis->slope = fmin(axis->slope, (farthest_m + 2 * fresnel_m) / near_m);
        if (axis->sites == 1)
            continue;
        if (axis->slope > steepest_slope)
            return "the aperture is wider than 120 degrees (raise beamform.f_number)";
        slopes[k] = axis->slope + plan->soft_edge;
        deep_slopes[k] = fmin(axis->slope, farthest_m / far_m);
        /* An element's copy, a period away, must lie outside every voxel's aperture. */
        axis->period = fast_length(fmax(farthest_m + far_m * slopes[k] + 0.6 * fresnel_m,
                                        last_m - axis->origin_m + axis->pitch_m) /
                                   axis->pitch_m);
        double steering = 0;
        for (size_t w = 0; w < a->n_waves; w++)
            steering = fmax(steering, fabs(a->waves[w].direction[k]));
        axis->harmonics =
            (size_t)(highest_per_m * (sin(atan(slopes[k])) + steering) / ulm_fk_spacing(axis));
    }

    ulm_baseband *window = &plan->window;
    *window =
        (ulm_baseband){.rate_hz = 2.1 * ulm_half_band(job), .carrier_hz = a->center_frequency_hz};
    const double spare_m = (ULM_FK_FADE + 1) * speed_m_s / window->rate_hz;
    const double least = path_per_depth(a, slopes, false), most = path_per_depth(a, slopes, true);
    const double shortest_m = near_m * least - spare_m;
    const double longest_m = far_m * path_per_depth(a, deep_slopes, true) + spare_m;
    window->first_s = shortest_m / speed_m_s;
    window->count = (size_t)((longest_m - shortest_m) / speed_m_s * window->rate_hz) + 2;
    plan->time_period = fast_length(1.5 * (double)window->count); /* room for the interpolator */
    /* The window's samples also make an image above and below the grid, which must not wrap in. */
    const double depth_m =
        fmax(far_m - fmin(shortest_m / most, shortest_m / least), longest_m / least - near_m);
    plan->depth_period = fast_length(fmax(depth_m / grid->step_m[ULM_Z], grid->size[ULM_Z]));
    return NULL;
}
