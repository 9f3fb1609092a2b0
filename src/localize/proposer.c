#include "localize/proposer.h"

#include "base/points.h"
#include "localize/detector.h"

enum { CONTEXT = ULM_DETECTOR_FRAMES, FEWEST_FRAMES = 4 * CONTEXT, ENOUGH_SITES = 1 << 16 };

struct ulm_proposer {
    const ulm_weights *weights;
    const ulm_psf *psf;
    ulm_psf_sketch *sketches; /* of each place */
    ulm_site_rows features, kept;
    int taken, answered; /* frames */
    double bytes, dense_bytes;
};

ulm_proposer *ulm_proposer_new(const ulm_weights *weights, const ulm_calibration *calibration) {
    const ulm_psf *psf = &calibration->psf;
    const ulm_proposer p = {weights, psf, g_new(ulm_psf_sketch, psf->cells.count),
                            ulm_site_rows_new(ULM_FEATURES),
                            ulm_site_rows_new(ULM_DETECTOR_CHANNELS)};
    for (size_t cell = 0; cell < psf->cells.count; cell++)
        p.sketches[cell] = ulm_sketch_psf(&psf->canvas, psf->places[cell].table);
    return g_memdup2(&p, sizeof p);
}

void ulm_proposer_free(ulm_proposer *p) {
    ulm_site_rows_clear(&p->features);
    ulm_site_rows_clear(&p->kept);
    g_free(p->sketches);
    g_free(p);
}

void ulm_add_layer_bytes(const ulm_proposer *p, double *sparse, double *dense) {
    *sparse += p->bytes;
    *dense += p->dense_bytes;
}

double ulm_proposer_bytes(size_t proposers) {
    return 2.0 * ENOUGH_SITES *
           (ulm_detector_dense_bytes() +
            (double)(proposers * sizeof(float[ULM_DETECTOR_CHANNELS])));
}

static ulm_tape *tape_for(const ulm_proposer *p) {
    return ulm_tape_new(&ulm_detector_model, p->weights->parameters, NULL);
}

static void prune_features(ulm_proposer *p) {
    g_autoptr(ulm_tape) tape = tape_for(p);
    const ulm_tensor kept = ulm_detector_front(tape, &p->features, p->kept.keys).kept;
    g_array_append_vals(p->kept.values, kept.values, (guint)kept.sites);
    p->bytes +=
        (double)(ulm_tape_bytes(tape) + p->features.keys->len * sizeof(float[ULM_FEATURES]));
    g_array_set_size(p->features.keys, 0);
    g_array_set_size(p->features.values, 0);
}

static void take_frame(ulm_proposer *p, const ulm_frame *frame) {
    const guint cached_sites = 512;
    const ulm_sites *sites = frame->sites;
    for (guint r = 0; r < sites->runs->len; r++) {
        const ulm_site_run run = g_array_index(sites->runs, ulm_site_run, r);
        const size_t count = ulm_best_kernels()->find_above(frame->volume + run.first, run.count,
                                                            ULM_NETWORK_FLOOR, sites->found);
        int v[3];
        ulm_canvas_voxel(&sites->canvas, run.first, v);
        for (size_t i = 0; i < count; i++) {
            const int x = v[ULM_X] + (int)sites->found[i];
            const ulm_psf_place *place = ulm_psf_at(p->psf, (double[]){x, v[ULM_Y], v[ULM_Z]});
            ulm_add_features(&sites->canvas, frame->volume,
                             ulm_key_of(x, v[ULM_Y], v[ULM_Z], p->taken),
                             &p->sketches[place - p->psf->places], &p->features);
        }
        if (p->features.keys->len >= cached_sites)
            prune_features(p);
    }
    prune_features(p);
    p->dense_bytes += ulm_detector_dense_bytes() * (double)ulm_box_voxels(sites->canvas.box);
    p->taken++;
}

static float sharpness(const ulm_guess *g) {
    return g->probability / cbrtf(g->error[0] * g->error[1] * g->error[2]);
}

static int sharpest_first(const void *a, const void *b, void *guesses) {
    const ulm_guess *all = guesses;
    return ULM_ORDER(sharpness(&all[*(const guint *)b]), sharpness(&all[*(const guint *)a]));
}

static int by_depth(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_guess *)a)->at[ULM_Z], ((const ulm_guess *)b)->at[ULM_Z]);
}

static bool agree(const ulm_guess *a, const ulm_guess *b) {
    float chi_squared = 0;
    ULM_EACH_AXIS (k)
        chi_squared += (a->at[k] - b->at[k]) * (a->at[k] - b->at[k]) /
                       (a->error[k] * a->error[k] + b->error[k] * b->error[k]);
    return chi_squared < 6;
}

/* Uses up the guesses that agree with one, and returns their total probability. */
static double pool_around(GArray *guesses, guint seed, ulm_spot *spot) {
    ulm_guess *all = ULM_ITEMS(guesses, ulm_guess);
    const ulm_guess centre = all[seed];
    const float reach = 2;
    double total = 0, log2_power = 0;
    while (seed > 0 && all[seed - 1].at[ULM_Z] > centre.at[ULM_Z] - reach)
        seed--;
    for (ulm_guess *g = all + seed;
         g < all + guesses->len && g->at[ULM_Z] < centre.at[ULM_Z] + reach; g++) {
        if (fabsf(g->at[ULM_X] - centre.at[ULM_X]) > reach || !agree(g, &centre))
            continue;
        ULM_EACH_AXIS (k) {
            spot->at[k] += g->probability * g->at[k];
            spot->error[k] += g->probability * g->error[k];
        }
        log2_power += g->probability * g->log2_power;
        total += g->probability;
        g->probability = 0;
    }
    ULM_EACH_AXIS (k) {
        spot->at[k] /= total;
        spot->error[k] /= total;
    }
    spot->amplitude = (float)exp2(log2_power / total / 2);
    return total;
}

/* Several sites may share one bubble. */
static void add_spots(const ulm_frame *like, int frame, GArray *guesses, GArray *spots) {
    g_array_sort(guesses, by_depth);
    g_autofree guint *order = g_new(guint, guesses->len + 1);
    for (guint i = 0; i < guesses->len; i++)
        order[i] = i;
    qsort_r(order, guesses->len, sizeof *order, sharpest_first, guesses->data);
    for (guint i = 0; i < guesses->len; i++) {
        ulm_spot spot = {.frame = frame};
        if (g_array_index(guesses, ulm_guess, order[i]).probability == 0 ||
            pool_around(guesses, order[i], &spot) < 0.55)
            continue;
        ULM_EACH_AXIS (k)
            spot.at[k] = ulm_is_flat(&like->calibration->imaging, k) ? 0 : spot.at[k];
        if (ulm_power(spot.amplitude) > ulm_threshold_at(like, spot.at))
            g_array_append_val(spots, spot);
    }
}

static void answer_up_to(ulm_proposer *p, const ulm_frame *like, int end, GArray *spots) {
    const GArray *keys = p->kept.keys;
    g_autoptr(ulm_tape) tape = tape_for(p);
    g_autoptr(GArray) guesses = ULM_ARRAY(ulm_guess);
    const ulm_tensor answers = ulm_detector_back(tape, keys, ulm_site_rows_tensor(&p->kept));
    p->bytes += (double)ulm_tape_bytes(tape);
    for (; p->answered < end; p->answered++) {
        const size_t last = ulm_first_site_from(keys, ulm_key_of(0, 0, 0, p->answered + 1));
        for (size_t i = ulm_first_site_from(keys, ulm_key_of(0, 0, 0, p->answered)); i < last;
             i++) {
            const ulm_guess guess = ulm_guess_of(g_array_index(keys, ulm_key, i),
                                                 answers.values + i * answers.channels);
            if (guess.probability > 0.02F)
                g_array_append_val(guesses, guess);
        }
        add_spots(like, p->answered, guesses, spots);
        g_array_set_size(guesses, 0);
    }
    const guint stale = (guint)ulm_first_site_from(keys, ulm_key_of(0, 0, 0, end - CONTEXT));
    g_array_remove_range(p->kept.keys, 0, stale);
    g_array_remove_range(p->kept.values, 0, stale);
}

void ulm_propose(ulm_proposer *p, const ulm_frame *frame, bool last, GArray *spots) {
    take_frame(p, frame);
    const int ready = p->taken - CONTEXT - p->answered;
    if (last || (ready >= FEWEST_FRAMES && p->kept.keys->len >= ENOUGH_SITES) || ready >= 64)
        answer_up_to(p, frame, last ? p->taken : p->taken - CONTEXT, spots);
}
