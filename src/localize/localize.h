/* From an ensemble's filtered volumes to the spots in each frame. */
#pragma once
#include "base/points.h"
#include "localize/localizer.h"
#include "localize/options.h"
#include "localize/whiten.h"

/** The halo that blocks need. */
void ulm_localize_reach(const ulm_imaging *imaging, const ulm_localize_options *options,
                        int reach[3]);

/** The memory that localization needs on a rank of such a team. */
double ulm_localize_bytes(const ulm_imaging *imaging, const ulm_localize_options *options,
                          const ulm_blocks *blocks, int team_size);

/** Measures the carrier, the matched filter and the PSF on the ensemble's own bubbles. The caller
 *  clears the calibration. Collective on the field's team. */
ulm_calibration ulm_calibrate(const ulm_field *field, const ulm_imaging *imaging,
                              const ulm_localize_options *options);

/** Called now and then during long work. */
typedef void ulm_heartbeat(void *context, double fraction);

/** The search of one ensemble. */
typedef struct {
    const ulm_localize_options *options;
    ulm_whitener whitener;
    ulm_frame like;      /* what all its frames share */
    ulm_heartbeat *beat; /* may be NULL */
    void *context;
    const ulm_listener *listener; /* hears what became of the network; may be NULL */
} ulm_finder;

/** Measures the field's noise. Collective on its team. */
void ulm_finder_start(ulm_finder *finder, const ulm_field *field,
                      const ulm_calibration *calibration, const ulm_localize_options *options);

static inline void ulm_finder_clear(ulm_finder *finder) {
    ulm_whitener_clear(&finder->whitener);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_finder, ulm_finder_clear)

/** Appends the spots in this rank's blocks. Collective on the field's team. */
void ulm_find_spots(ulm_finder *finder, const ulm_weights *weights, GArray *spots);

/** The points of so many frames, on every rank but in no order. Collective on the field's team. */
GArray *ulm_sample_points(const ulm_field *field, const ulm_calibration *calibration,
                          const ulm_localize_options *options, size_t frames);

/** Appends a point for each spot. */
void ulm_spots_to_points(const ulm_imaging *imaging, const GArray *spots, GArray *points);
