#include "localize/widths.h"

enum { FRAMES_MEASURED = 16 };

/* Correlations between voxels half a wavelength apart. All doubles, to be summed over the team. */
typedef struct {
    double product[3], power[3]; /* of pairs bright enough to be a bubble's, along each axis */
    double log_sum, log_difference, pairs; /* of a pair along z in each row, mostly noise */
} lag_sums;

typedef struct {
    ulm_whitener *whitener;
    int lag[3];
    lag_sums sums;
} measuring;

static void add_pairs(void *context, size_t block, size_t frame, const ulm_piece *pieces,
                      size_t n_pieces) {
    const float bright = 40;
    measuring *m = context;
    ulm_whiten(m->whitener, block, frame, pieces, n_pieces);
    const ulm_canvas *canvas = &m->whitener->canvas;
    const ulm_box core = ulm_block_core(&m->whitener->field->blocks, block);
    ULM_EACH_ROW (core, y, z) {
        const float complex *row =
            m->whitener->volume + ulm_canvas_index(canvas, core.low[0], y, z);
        for (size_t x = 0; x < (size_t)core.size[ULM_X]; x++)
            ULM_EACH_AXIS (k) {
                const float complex here = row[x],
                                    next = row[x + (size_t)m->lag[k] * canvas->stride[k]];
                const float power = ulm_power(here) + ulm_power(next);
                if (power > bright && next != 0) {
                    m->sums.product[k] += 2 * crealf(next * conjf(here));
                    m->sums.power[k] += power;
                }
            }
        const float complex *sampled = row + (7 * frame + (size_t)y) % (size_t)core.size[ULM_X];
        const float complex here = *sampled,
                            below = sampled[(size_t)m->lag[ULM_Z] * canvas->stride[ULM_Z]];
        if (here != 0 && below != 0) {
            m->sums.log_sum += log(ulm_power(here + below) + 1e-6);
            m->sums.log_difference += log(ulm_power(here - below) + 1e-6);
            m->sums.pairs++;
        }
    }
}

/* The variance of the Gaussian that falls to `correlation` at `lag`. */
static double variance_of(double correlation, int lag) {
    return correlation > 0 ? -0.5 * lag * lag / log(fmin(correlation, 0.99)) : 0;
}

/* After a matched filter, the noise's correlation has the PSF's own shape. So the blur along z that
 * is still missing is the difference of their variances: none if the beamformer has matched.
 * A little less costs no sensitivity, and keeps close pairs apart. */
void ulm_measure_widths(ulm_whitener *whitener, const ulm_imaging *imaging, ulm_optics *optics) {
    measuring m = {.whitener = whitener};
    ULM_EACH_AXIS (k)
        m.lag[k] = ulm_in_voxels(imaging, k, 0.5, 1, ULM_CANVAS_PAD);
    ulm_field_visit(whitener->field, FRAMES_MEASURED, add_pairs, &m);
    ulm_sum(whitener->field->comm, (double *)&m.sums, sizeof m.sums / sizeof(double));

    ULM_EACH_AXIS (k) {
        /* A Gaussian's autocorrelation has twice its variance. Without bubbles, guess. */
        const double width =
            m.sums.power[k] > 0 && !ulm_is_flat(imaging, k)
                ? sqrt(variance_of(m.sums.product[k] / m.sums.power[k], m.lag[k]) / 2)
                : m.lag[k];
        optics->width[k] = fmax(width, 0.5);
    }
    const double noise_correlation =
        tanh((m.sums.log_sum - m.sums.log_difference) / fmax(m.sums.pairs, 1) / 2);
    const double noise_variance = variance_of(noise_correlation, m.lag[ULM_Z]);
    if (!ulm_is_flat(imaging, ULM_Z))
        optics->blur = 0.8 * sqrt(fmax(ulm_square(optics->width[ULM_Z]) - noise_variance, 0));
    optics->width[ULM_Z] = hypot(optics->width[ULM_Z], optics->blur);

    float weights[2 * ULM_CANVAS_PAD + 1];
    const int taps = 2 * ulm_blur_weights(optics->blur, weights) + 1;
    optics->blur_noise = 0;
    for (int i = 0; i < taps; i++)
        for (int j = 0; j < taps; j++)
            optics->blur_noise += weights[i] * weights[j] *
                                  exp(-0.5 * ulm_square(i - j) / fmax(noise_variance, 1e-3));
}
