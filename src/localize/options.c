#include "localize/options.h"

#include "localize/detector.h"

const char *const ulm_localize_choices[] = {"auto",     "fit",         "radial",  "centroid",
                                            "gaussian", "correlation", "network", NULL};

/* Smooth complex noise has t^1.5 (1 - 3 / t) exp(-t / 2) peaks of power over t / 2 in the volume of
 * one PSF (Worsley 1994, for a chi-squared field with two degrees of freedom). */
static double threshold_db(double peaks_per_cell) {
    double t = 40;
    for (int step = 0; step < 20; step++)
        t = 2 * log(pow(t, 1.5) * (1 - 3 / t) / peaks_per_cell);
    return round(1000 * log10(t / 2)) / 100;
}

static ulm_status check(const ulm_localize_options *options, bool echoes_add, ulm_error *err) {
    const char *method = ulm_localize_choices[options->method];
    if (ulm_needs_psf(options) && !echoes_add)
        return ulm_refuse(
            err, "localize.method: %s needs complex volumes with coherent compounding; choose auto",
            method);
    if (options->doppler_bands > 1 && !echoes_add)
        return ulm_refuse(err,
                          "localize.doppler_bands needs complex volumes with coherent compounding");
    if (options->method == ULM_LOCALIZE_NETWORK && (options->doppler_bands > 1 || options->denoise))
        return ulm_refuse(err, "localize.method: network takes its frames as they are: leave out "
                               "localize.doppler_bands and localize.denoise");
    return ULM_OK;
}

ulm_status ulm_localize_settle(ulm_localize_options *options, bool echoes_add, ulm_weights *weights,
                               ulm_error *err) {
    if (options->method == ULM_LOCALIZE_AUTO)
        options->method = !echoes_add             ? ULM_LOCALIZE_RADIAL
                          : options->weights_path ? ULM_LOCALIZE_NETWORK
                                                  : ULM_LOCALIZE_FIT;
    if (isnan(options->min_snr_db))
        options->min_snr_db = threshold_db(options->false_alarms / 1e6);
    options->refit &= ulm_needs_psf(options);
    ULM_TRY(check(options, echoes_add, err));
    if (options->method != ULM_LOCALIZE_NETWORK)
        return ULM_OK;
    return ulm_weights_load(options->weights_path ? *options->weights_path : NULL,
                            &ulm_detector_model, weights, err);
}

bool ulm_weights_cover(const ulm_weights *weights, const ulm_calibration *calibration) {
    ULM_EACH_AXIS (k) {
        const double width = calibration->optics.width[k];
        if (!ulm_is_flat(&calibration->imaging, k) &&
            (width < weights->widths[k][0] || width > weights->widths[k][1]))
            return false;
    }
    return true;
}
