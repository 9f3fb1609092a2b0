/* From an ensemble's filtered volumes to points. */
#pragma once
#include "base/points.h"
#include "localize/calibration.h"
#include "parallel/field.h"

typedef enum {
    ULM_LOCALIZE_AUTO,
    ULM_LOCALIZE_FIT,
    ULM_LOCALIZE_RADIAL,
    ULM_LOCALIZE_CENTROID
} ulm_localize_choice;
extern const char *const ulm_localize_choices[];

typedef struct {
    ulm_localize_choice method;
    double min_snr_db;
} ulm_localize_options;

/** Makes the automatic choices. Echoes do not add in magnitudes, nor in products of volumes. */
ulm_status ulm_localize_settle(ulm_localize_options *options, bool echoes_add, ulm_error *err);

/** The memory that localization needs on a rank that holds so many blocks. */
double ulm_localize_bytes(const ulm_imaging *imaging, const ulm_blocks *blocks, size_t held);

/** Measures the carrier, the matched filter and the PSF on the ensemble's own bubbles. The caller
 *  clears the calibration. Collective on the field's team. */
ulm_calibration ulm_calibrate(const ulm_field *field, const ulm_imaging *imaging,
                              const ulm_localize_options *options);

/** Called now and then during long work. */
typedef void ulm_heartbeat(void *context, double fraction);

/** Appends the points in this rank's blocks, with frames counted from the ensemble's first.
 *  Collective on the field's team. `beat` may be NULL. */
void ulm_localize(const ulm_field *field, const ulm_calibration *calibration,
                  const ulm_localize_options *options, ulm_heartbeat *beat, void *context,
                  GArray *points);
