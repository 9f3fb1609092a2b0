/* Each bead votes, from -0.5 to 0.5, on whether to be kept. */
#include "refit/trim.h"

#include "base/numeric.h"
#include "refit/follow.h"

/* Whether the echo is nearer the path's usual one than silence. */
static void weigh_beads(const ulm_stage_set *set, const ulm_bead *beads, guint count,
                        float *votes) {
    g_autofree double *moduli = g_new(double, count);
    g_autofree float complex *twins = g_new(float complex, 2 * (size_t)count);
    float complex *gain = twins + count;
    for (guint i = 0; i < count; i++) {
        moduli[i] = sqrtf(ulm_power(beads[i].amplitude));
        twins[i] = beads[i].twin;
        gain[i] = 1;
    }
    ulm_blur_series(twins, count, 2);
    ulm_blur_series(gain, count, 2);
    const float usual = 0.9F * (float)ulm_quantile(moduli, count, 0.6), noise_power = 2.5F;
    for (guint i = 0; i < count; i++) {
        const ulm_bead *b = &beads[i];
        const float modulus = sqrtf(ulm_power(b->amplitude) + 1e-6F);
        const float heard = crealf(b->echo * conjf(b->amplitude)) / modulus;
        const float half = fmaxf(fmaxf(modulus, usual) / 2, sqrtf(noise_power + 0.7F * b->stray));
        votes[i] = CLAMP(0.5F * (heard / half - 1), -0.5F, 0.5F);
        if (votes[i] < 0) /* the neighbour may have taken the echo */
            votes[i] *= 1 - b->overlap / 3;
        /* A path that keeps in phase with its twin adds little that the twin could not, by growing
         * and moving. */
        const float shared = ulm_power(twins[i]) / ulm_power(gain[i]);
        const float own = modulus * modulus * (1 - shared * (2 - shared));
        if (!ulm_bead_is_inside(set, b) || shared > 0.9F || (shared > 0.1F && own < 3))
            votes[i] = -0.5F;
    }
}

/* The best choice of stretches, where each costs some votes: Viterbi's algorithm. */
static void choose_stretches(const float *votes, guint count, bool *kept) {
    const float price = 1.5F;
    g_autofree float *lead = g_new(float, count); /* of keeping a bead, over not */
    for (guint i = 0; i < count; i++)
        lead[i] = votes[i] + (i > 0 ? CLAMP(lead[i - 1], -price, 0) : -price);
    for (guint i = count; i-- > 0;)
        kept[i] = lead[i] > (i + 1 < count && kept[i + 1] ? -price : 0);
}

/* A long path may be fainter in each frame than a lone spot must be. */
static bool stands_out(const ulm_stage_set *set, const ulm_bead *beads, guint count) {
    double energy = 0, at[3];
    for (guint i = 0; i < count; i++)
        energy += ulm_power(beads[i].amplitude);
    ulm_widen(beads[count / 2].at, at);
    return count >= ULM_SHORTEST_PATH &&
           energy > ulm_threshold_at(&set->like, at) * (2 + 0.23 * count);
}

typedef void voter(const ulm_stage_set *set, const ulm_bead *beads, guint count, float *votes);

static void keep_stretches(const ulm_stage_set *set, voter *vote, ulm_paths *paths) {
    g_auto(ulm_paths) trimmed = ulm_paths_new();
    for (guint p = 0, count = 0; p < paths->paths->len; p++) {
        const ulm_bead *beads = ulm_beads_of(paths, p, &count);
        g_autofree float *votes = g_new(float, count);
        g_autofree bool *kept = g_new(bool, count);
        vote(set, beads, count, votes);
        choose_stretches(votes, count, kept);
        for (guint first = 0, end = 0; first < count; first = end) {
            while (end < count && kept[end] == kept[first])
                end++;
            if (kept[first] && stands_out(set, beads + first, end - first)) {
                ulm_path_begin(&trimmed);
                ulm_path_append(&trimmed, beads + first, end - first);
            }
        }
    }
    ulm_paths_replace(paths, &trimmed);
}

void ulm_trim_paths(const ulm_stage_set *set, ulm_paths *paths) {
    keep_stretches(set, weigh_beads, paths);
}

/* Whether the echo has the shape of the PSF, as far as the noise lets one tell. */
static void weigh_shapes(const ulm_stage_set *set, const ulm_bead *beads, guint count,
                         float *votes) {
    (void)set;
    for (guint i = 0; i < count; i++) {
        float flaw = 0;
        ULM_EACH_AXIS (k)
            flaw = fmaxf(flaw, fabsf(1 - beads[i].sharpness[k]) + fabsf(beads[i].tilt[k]));
        const float allowed = 0.2F + 2 / cabsf(beads[i].amplitude);
        votes[i] = CLAMP(1 - flaw / allowed, -0.5F, 0.5F);
    }
}

void ulm_cut_blends(const ulm_stage_set *set, ulm_paths *paths) {
    keep_stretches(set, weigh_shapes, paths);
}
