#include "localize/learn_psf.h"

#include "base/memory.h"
#include "localize/search.h"

/* While the PSF lacks its side lobes they must not be taken for bubbles, or it would never learn
 * them; so the first passes keep only what is bright beside its neighbours. */
static const struct {
    size_t frames;
    double bubbles; /* that are enough, in fewer frames */
    float side_lobes;
} passes[] = {{8, 0, 0.3F}, {24, 500, 0.1F}, {ULM_CALIBRATION_FRAMES, 2000, 0.05F}};

/* A weighted sum of residuals, per place and table entry. */
typedef struct {
    double complex sum;
    double weight;
} evidence;

typedef struct {
    const ulm_psf *psf;
    evidence *all; /* laid out as the tables are; in double, so that the order cannot matter */
    float complex *moved; /* one table's worth of zeros */
    double bubbles;
    const ulm_blocks *blocks;
} learning;

static const float peak_of_noise = 10; /* the power that it reaches within a PSF's extent */

static bool is_isolated(const ulm_frame *frame, const GArray *spots, const ulm_spot *spot) {
    for (guint i = 0; i < spots->len; i++) {
        const ulm_spot *other = &g_array_index(spots, ulm_spot, i);
        if (other != spot &&
            ulm_separation(&frame->calibration->optics, spot->at, other->at) < ulm_square(3))
            return false;
    }
    return true;
}

static float worst_residual(const ulm_frame *frame, const ulm_spot *spot, ulm_box around) {
    const ulm_canvas *canvas = &frame->sites->canvas;
    ULM_EACH_AXIS (k)
        around.low[k] += (int)lround(spot->at[k]);
    around = ulm_box_overlap(around, canvas->box);
    float worst = 0;
    ULM_EACH_ROW (around, y, z) {
        const float complex *row =
            frame->volume + ulm_canvas_index(canvas, around.low[ULM_X], y, z);
        for (int x = 0; x < around.size[ULM_X]; x++)
            worst = MAX(worst, ulm_power(row[x]));
    }
    return worst;
}

static void add_residuals(void *context, const ulm_frame *frame, size_t frame_index, size_t block,
                          GArray *spots) {
    (void)frame_index;
    learning *l = context;
    ulm_locate_by_quick_fit(frame, spots);
    const ulm_box core = ulm_block_core(l->blocks, block);
    const ulm_canvas *table = &l->psf->canvas, *canvas = &frame->sites->canvas;
    for (guint i = 0; i < spots->len; i++) {
        const ulm_spot *spot = &g_array_index(spots, ulm_spot, i);
        const float power = ulm_power(spot->amplitude);
        if (power < 2 * frame->threshold || !is_isolated(frame, spots, spot) ||
            !ulm_spot_is_ours(spot, core, &frame->calibration->imaging.grid))
            continue;
        ulm_box seen = canvas->box; /* as offsets from the bubble */
        ULM_EACH_AXIS (k) {
            seen.low[k] -= (int)floor(spot->at[k]);
            seen.size[k] = MAX(seen.size[k] - 1, 1);
        }
        seen = ulm_box_overlap(seen, table->box);
        /* The signal over the noise, where whatever else is unexplained counts as noise too: a
         * brighter neighbour's errors, a ghost, or a second bubble hidden in this one. */
        const float weight = power / (1 + worst_residual(frame, spot, table->box) / peak_of_noise);
        const size_t first = (size_t)(ulm_psf_at(l->psf, spot->at)->table - l->psf->tables);
        ulm_canvas_add_shifted(ulm_best_kernels(), canvas, frame->volume, table, l->moved, seen,
                               spot->at, weight * conjf(spot->amplitude) / power);
        ULM_EACH_ROW (seen, y, z) {
            const size_t row = ulm_canvas_index(table, seen.low[ULM_X], y, z);
            for (size_t entry = row; entry < row + (size_t)seen.size[ULM_X]; entry++) {
                l->all[first + entry].sum += l->moved[entry];
                l->all[first + entry].weight += weight;
                l->moved[entry] = 0;
            }
        }
        l->bubbles++;
    }
}

/* Entry i of a table's first half, in memory order. The second half mirrors it. */
static size_t half_index(const ulm_canvas *table, size_t i) {
    const size_t width = (size_t)table->box.size[ULM_X], height = (size_t)table->box.size[ULM_Y];
    return table->first + i % width + i / width % height * table->stride[ULM_Y] +
           i / width / height * table->stride[ULM_Z];
}

/* Bubbles keep to vessels, so places borrow from their neighbours, and a little from all. */
static void pool(const ulm_cells *cells, evidence *places) {
    const double from_neighbours = 0.25, from_all = 0.1 / (double)cells->count;
    evidence all = {0, 0};
    for (size_t c = 0; c < cells->count; c++)
        all = (evidence){all.sum + places[c].sum, all.weight + places[c].weight};
    size_t stride = 1;
    ULM_EACH_AXIS (k) {
        const size_t span = stride * (size_t)cells->along[k];
        for (size_t start = 0; start < cells->count; start += span)
            for (size_t line = start; line < start + stride; line++) {
                evidence before = {0, 0};
                for (size_t c = line; c < start + span; c += stride) {
                    const evidence here = places[c];
                    const evidence after =
                        c + stride < start + span ? places[c + stride] : (evidence){0, 0};
                    places[c].sum += from_neighbours * (before.sum + after.sum);
                    places[c].weight += from_neighbours * (before.weight + after.weight);
                    before = here;
                }
            }
        stride = span;
    }
    for (size_t c = 0; c < cells->count; c++) {
        places[c].sum += from_all * all.sum;
        places[c].weight += from_all * all.weight;
    }
}

static void correct(MPI_Comm comm, const learning *l, ulm_psf *psf) {
    const double prior_weight = 200; /* of the PSF as it stands: about one bubble's */
    const size_t half = ulm_box_voxels(psf->canvas.box) / 2 + 1, places = psf->cells.count;
    const size_t centre = ulm_canvas_index(&psf->canvas, 0, 0, 0), length = psf->canvas.length;
    g_autofree evidence *all = ULM_BUFFER(evidence, half * places);
    for (size_t i = 0; i < half; i++)
        for (size_t c = 0, entry = half_index(&psf->canvas, i); c < places; c++) {
            const size_t here = c * length + entry, mirror = c * length + 2 * centre - entry;
            all[i * places + c] = (evidence){l->all[here].sum + conj(l->all[mirror].sum),
                                             l->all[here].weight + l->all[mirror].weight};
        }
    ulm_sum(comm, (double *)all, half * places * sizeof *all / sizeof(double));
    for (size_t i = 0; i < half; i++)
        pool(&psf->cells, all + i * places);
    for (size_t i = 0; i < half; i++)
        for (size_t c = 0, entry = half_index(&psf->canvas, i); c < places; c++) {
            float complex *table = psf->tables + c * length;
            const evidence *e = &all[i * places + c], *peak = &all[(half - 1) * places + c];
            const double height = 1 + creal(peak->sum) / (peak->weight + prior_weight);
            table[entry] =
                (float complex)((table[entry] + e->sum / (e->weight + prior_weight)) / height);
            table[2 * centre - entry] = conjf(table[entry]);
        }
    ulm_psf_refresh(psf);
}

void ulm_learn_psf(ulm_whitener *whitener, ulm_frame like, ulm_calibration *calibration) {
    ulm_psf *psf = &calibration->psf;
    ulm_psf_set_gaussian(psf, calibration->optics.width);
    like.unnoticed = 0.2F;
    double per_frame = 0;
    for (size_t pass = 0; pass < G_N_ELEMENTS(passes); pass++) {
        learning l = {psf, ULM_BUFFER(evidence, ulm_psf_length(psf)),
                      ULM_BUFFER(float complex, psf->canvas.length), 0, &whitener->field->blocks};
        like.side_lobes = passes[pass].side_lobes;
        const double enough = pass > 0 ? 8 + passes[pass].bubbles / (per_frame + 1) : INFINITY;
        const size_t frames =
            MIN((size_t)fmin(enough, (double)passes[pass].frames), whitener->field->frames);
        ulm_search_frames(&(ulm_search){like, whitener, -1, add_residuals, &l}, frames);
        correct(whitener->field->comm, &l, psf);
        ulm_sum(whitener->field->comm, &l.bubbles, 1);
        calibration->optics.bubbles = l.bubbles;
        per_frame = l.bubbles / (double)frames;
        g_free(l.all);
        g_free(l.moved);
    }
}
