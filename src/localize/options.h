/* What the user chooses about localization. */
#pragma once
#include "localize/calibration.h"
#include "network/weights.h"

typedef enum {
    ULM_LOCALIZE_AUTO,
    ULM_LOCALIZE_FIT,
    ULM_LOCALIZE_RADIAL,
    ULM_LOCALIZE_CENTROID,
    ULM_LOCALIZE_GAUSSIAN,
    ULM_LOCALIZE_CORRELATION,
    ULM_LOCALIZE_NETWORK
} ulm_localize_choice;
extern const char *const ulm_localize_choices[];

typedef struct {
    ulm_localize_choice method;
    char **weights_path; /* NULL-ended, or NULL */
    bool refit;
    double false_alarms, min_snr_db;
    bool follow_density, denoise;
    int doppler_bands;
} ulm_localize_options;

/** Makes the automatic choices, and loads the weights if the network is to be used. Echoes do not
 *  add in magnitudes, nor in products of volumes. */
ulm_status ulm_localize_settle(ulm_localize_options *options, bool echoes_add, ulm_weights *weights,
                               ulm_error *err);

static inline bool ulm_needs_psf(const ulm_localize_options *options) {
    return options->method == ULM_LOCALIZE_FIT || options->method == ULM_LOCALIZE_NETWORK;
}

/** Whether the network was trained on a PSF of these widths. */
bool ulm_weights_cover(const ulm_weights *weights, const ulm_calibration *calibration);
