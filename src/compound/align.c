#include "compound/align.h"

#include "base/memory.h"
#include "base/predictor.h"
#include "kernels/kernels.h"

#include <string.h>

enum { MOST_TAPS = 5, MOST_TERMS = MOST_TAPS * ULM_MOST_MOMENTS };

typedef struct {
    const ulm_volumes *block;
    const ulm_doppler *doppler;
    size_t taps, n_terms;
    float complex *filters; /* (the frame's place among the taps, candidate, moment, tap) */
    float complex *weights; /* (moment, tap, x): each voxel's filter */
    uint8_t *weighed_for;   /* per x: the candidate in `weights` */
    size_t *cell_along;     /* per x */
    float complex
        *originals; /* (frame, row, x): a strip's first component, before it is replaced */
} aligner;

static void make_filter(const ulm_compounding *c, double frame_rate_hz, double doppler_hz,
                        size_t taps, size_t place, float complex *filter) {
    /* A bubble's band is its Doppler frequency times the pulse's, and no narrower than the
     * measurement's error. */
    const double spread = hypot(0.15, 0.17 * doppler_hz / frame_rate_hz);
    double complex sums[MOST_TERMS] = {0}, moments[ULM_MOST_MOMENTS];
    for (size_t f = 0; f < c->n_firings; f++) {
        const double at = (double)place - c->times_s[f] * frame_rate_hz;
        double weights[MOST_TAPS];
        ulm_predictor((int)taps, at, spread, 0.003, weights);
        for (size_t t = 0; t < taps; t++) {
            const double complex tap =
                weights[t] * ulm_turn(doppler_hz * (at - (double)t) / frame_rate_hz);
            for (size_t m = 0; m < c->components; m++)
                sums[m * taps + t] += c->weights[m * c->n_firings + f] * tap;
        }
    }
    /* Noise keeps its level, whatever share of the echo the moments hold. */
    const double scale = (double)c->n_firings * sqrt(ulm_moments_of(c, doppler_hz, moments));
    for (size_t i = 0; i < c->components * taps; i++)
        filter[i] = (float complex)(sums[i] / scale);
}

static void update_weights(const aligner *a, const uint8_t *chosen, size_t place, bool anew) {
    const size_t width = (size_t)a->block->box.size[ULM_X];
    for (size_t x = 0; x < width; x++) {
        const uint8_t candidate = chosen[a->cell_along[x]];
        const float complex *filter =
            a->filters + (place * a->doppler->n_candidates + candidate) * a->n_terms;
        for (size_t t = 0; (anew || candidate != a->weighed_for[x]) && t < a->n_terms; t++)
            a->weights[t * width + x] = filter[t];
        a->weighed_for[x] = candidate;
    }
}

/* Rows from (y, z) on, which share their cells. */
static void align_strip(const aligner *a, int y, int z, size_t rows) {
    const ulm_volumes *block = a->block;
    const ulm_cells *cells = &a->doppler->cells;
    const ulm_kernels *kernels = ulm_best_kernels();
    const size_t width = (size_t)block->box.size[ULM_X], length = rows * width;
    const size_t start = ulm_box_index(block->box, block->box.low[ULM_X], y, z);
    for (size_t f = 0; f < block->frames; f++)
        memcpy(a->originals + f * length, ulm_volume(block, f, 0) + start,
               length * sizeof *a->originals);
    for (size_t f = 0, last_place = SIZE_MAX; f < block->frames; f++) {
        const size_t first = MIN(f - MIN(f, a->taps / 2), block->frames - a->taps);
        if (f - first != last_place || f % ULM_DOPPLER_FRAMES == 0)
            update_weights(a,
                           a->doppler->chosen + f / ULM_DOPPLER_FRAMES * cells->count +
                               ulm_cell_of(cells, 0, y, z),
                           f - first, f - first != last_place);
        last_place = f - first;
        const float complex *terms[MOST_TERMS];
        for (size_t m = 0, i = 0; m < block->components; m++)
            for (size_t from = first; from < first + a->taps; from++)
                terms[i++] = m ? ulm_volume(block, from, m) + start : a->originals + from * length;
        for (size_t row = 0; row < rows; row++) {
            kernels->sum_products(terms, a->weights, a->n_terms, width,
                                  ulm_volume(block, f, 0) + start + row * width);
            for (size_t i = 0; i < a->n_terms; i++)
                terms[i] += width;
        }
    }
}

void ulm_align_firings(const ulm_volumes *block, const ulm_compounding *compounding,
                       const ulm_doppler *doppler, double frame_rate_hz) {
    const ulm_box box = block->box;
    const ulm_cells *cells = &doppler->cells;
    const size_t taps = MIN(MOST_TAPS, block->frames), n_terms = taps * block->components;
    const size_t width = (size_t)box.size[ULM_X], n_filters = taps * doppler->n_candidates;
    const size_t most_rows =
        ulm_divide_up((size_t)cells->grid_size[ULM_Y], (size_t)cells->along[ULM_Y]);
    g_autofree float complex *filters = ulm_buffer(n_filters * n_terms, sizeof *filters);
    g_autofree float complex *weights = ulm_buffer(n_terms * width, sizeof *weights);
    g_autofree float complex *originals =
        ulm_buffer(block->frames * most_rows * width, sizeof *originals);
    g_autofree uint8_t *weighed_for = g_malloc0(width);
    g_autofree size_t *cell_along = g_new(size_t, width);
    for (size_t i = 0; i < n_filters; i++)
        make_filter(compounding, frame_rate_hz,
                    ulm_candidate_hz(doppler, i % doppler->n_candidates), taps,
                    i / doppler->n_candidates, filters + i * n_terms);
    for (size_t x = 0; x < width; x++)
        cell_along[x] = ulm_cell_of(cells, box.low[ULM_X] + (int)x, 0, 0);
    const aligner a = {block,   doppler,     taps,       n_terms,  filters,
                       weights, weighed_for, cell_along, originals};
    const int y_end = box.low[ULM_Y] + box.size[ULM_Y];
    for (int z = box.low[ULM_Z]; z < box.low[ULM_Z] + box.size[ULM_Z]; z++)
        for (int y = box.low[ULM_Y], rows = 0; y < y_end; y += rows) {
            const ulm_box cell = ulm_cell_box(cells, ulm_cell_of(cells, 0, y, z));
            rows = MIN(cell.low[ULM_Y] + cell.size[ULM_Y], y_end) - y;
            align_strip(&a, y, z, (size_t)rows);
        }
}
