/* How fast the echoes' phase turns within a frame, by place and time. */
#pragma once
#include "compound/compound.h"

enum { ULM_DOPPLER_FRAMES = 8 }; /* that share one measurement */

typedef struct {
    ulm_cells cells;
    size_t n_candidates; /* frequencies, evenly spaced about 0 */
    double step_hz;
    uint8_t *chosen; /* (window of frames, cell): a candidate */
} ulm_doppler;

/** Collective on the field's team. */
ulm_doppler ulm_doppler_measure(const ulm_field *field, const ulm_compounding *compounding,
                                const ulm_imaging *imaging, double frame_rate_hz);

static inline double ulm_candidate_hz(const ulm_doppler *doppler, size_t candidate) {
    return ((double)candidate - (double)(doppler->n_candidates - 1) / 2) * doppler->step_hz;
}

static inline void ulm_doppler_clear(ulm_doppler *doppler) {
    g_free(doppler->chosen);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ulm_doppler, ulm_doppler_clear)
