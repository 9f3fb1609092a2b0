#include "motion/vessels.h"

#include "base/points.h"

enum { REACH = 5, BINS_A_WAVELENGTH = 3, BINS = 2 * REACH * BINS_A_WAVELENGTH + 1 };
enum { MOST_TRIED = 2000, FEWEST_MATCHED = 50 };

/* From a point of the reference to one of the ensemble. */
typedef struct {
    float way[3];
    guint point;
} pair;

static void thin(const GArray *points, double wavelength_m, size_t most, ulm_vessel_trace *trace) {
    const size_t count = MIN(points->len, most);
    trace->count = (float)count;
    for (size_t i = 0; i < count; i++) {
        const ulm_point *point =
            &g_array_index(points, ulm_point, ulm_share(points->len, i, count));
        ULM_EACH_AXIS (k)
            trace->at[i][k] = (float)(point->position_m[k] / wavelength_m);
    }
}

void ulm_trace_vessels(const GArray *points, double wavelength_m, ulm_vessel_trace *trace) {
    thin(points, wavelength_m, ULM_MOST_TRACED, trace);
}

static GArray *pairs_near(const ulm_vessel_trace *reference, const ulm_vessel_trace *own) {
    GArray *pairs = ULM_ARRAY(pair);
    for (guint i = 0; i < (guint)own->count; i++)
        for (size_t j = 0; j < (size_t)reference->count; j++) {
            pair p = {.point = i};
            bool near = true;
            ULM_EACH_AXIS (k) {
                p.way[k] = own->at[i][k] - reference->at[j][k];
                near &= fabsf(p.way[k]) < REACH;
            }
            if (near)
                g_array_append_val(pairs, p);
        }
    return pairs;
}

/* A point votes once for a shift, or a few slow bubbles would outvote the rest. */
static void vote(const GArray *pairs, double shift[3]) {
    struct {
        guint votes, last_voter;
    } *bins = g_malloc0_n((size_t)BINS * BINS * BINS, sizeof *bins);
    guint most = 0;
    for (const pair *p = ULM_ITEMS(pairs, pair); p < ULM_ITEMS(pairs, pair) + pairs->len; p++) {
        size_t bin = 0;
        ULM_EACH_AXIS (k)
            bin = bin * BINS + (size_t)lroundf((p->way[k] + REACH) * BINS_A_WAVELENGTH);
        bins[bin].votes += bins[bin].last_voter != p->point + 1;
        bins[bin].last_voter = p->point + 1;
        for (int k = 0; k < 3 && bins[bin].votes > most; k++)
            shift[k] = p->way[k];
        most = MAX(most, bins[bin].votes);
    }
    g_free(bins);
}

/* Moves each point towards its neighbours in the reference. Returns how many have some. */
static double pull(const GArray *pairs, double width, double shift[3]) {
    const pair *p = ULM_ITEMS(pairs, pair), *end = p + pairs->len;
    double total[3] = {0}, matched = 1e-9;
    while (p < end) {
        double sum[3] = {0}, weight = 0;
        for (const guint point = p->point; p < end && p->point == point; p++) {
            const double miss[3] = {p->way[0] - shift[0], p->way[1] - shift[1],
                                    p->way[2] - shift[2]};
            const double w = exp(-0.5 * ulm_dot(miss, miss) / (width * width));
            weight += w;
            ULM_EACH_AXIS (k)
                sum[k] += w * miss[k];
        }
        matched += weight / (weight + 0.3);
        ULM_EACH_AXIS (k)
            total[k] += sum[k] / (weight + 0.3);
    }
    ULM_EACH_AXIS (k)
        shift[k] += total[k] / matched;
    return matched;
}

void ulm_register_vessels(const ulm_vessel_trace *reference, const GArray *points,
                          double wavelength_m, ulm_registration *out) {
    g_autofree ulm_vessel_trace *own = g_new0(ulm_vessel_trace, 1);
    thin(points, wavelength_m, MOST_TRIED, own);
    g_autoptr(GArray) pairs = pairs_near(reference, own), close = ULM_ARRAY(pair);
    double shift[3] = {0}, matched = 0;
    vote(pairs, shift);
    for (const pair *p = ULM_ITEMS(pairs, pair); p < ULM_ITEMS(pairs, pair) + pairs->len; p++)
        if (ulm_distance((double[]){p->way[0], p->way[1], p->way[2]}, shift) < 1.5)
            g_array_append_vals(close, p, 1);
    for (int step = 0; step < 30; step++)
        matched = pull(close, step < 15 ? 0.3 : 0.15, shift);
    *out = (ulm_registration){g_array_set_size(out->poses, 0),
                              matched >= fmax(FEWEST_MATCHED, 0.1 * own->count)};
    for (size_t frame = 0; frame < 2 && out->registered; frame++)
        g_array_append_vals(out->poses,
                            &(ulm_pose){frame, true, {{{shift[0]}, {shift[1]}, {shift[2]}}}}, 1);
}
