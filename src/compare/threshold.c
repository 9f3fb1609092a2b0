#include "compare/threshold.h"

#include "analysis/score.h"
#include "parallel/world.h"

#include <math.h>

enum { HIGHEST_DB = 80, MARGIN_STEPS = 3 };

/* The highest threshold that each point outlasts. The refit follows a bubble far under the
 * threshold once it has been detected, so a path lasts as long as its brightest point. */
static float *levels_of(const GArray *points) {
    const ulm_point *all = ULM_ITEMS(points, ulm_point);
    g_autoptr(GHashTable) brightest = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < points->len; i++) {
        const ulm_point *known = g_hash_table_lookup(brightest, &all[i].path);
        if (!known || all[i].snr_db > known->snr_db)
            g_hash_table_insert(brightest, (gpointer)&all[i].path, (gpointer)&all[i]);
    }
    float *levels_db = g_new0(float, points->len + 1);
    for (guint i = 0; i < points->len; i++) {
        const ulm_point *leader =
            all[i].path ? g_hash_table_lookup(brightest, &all[i].path) : &all[i];
        levels_db[i] = leader->snr_db;
    }
    return levels_db;
}

/* A real run loses bubbles a little sooner than a cut of its points does, and then loses them fast.
 * So each threshold is judged by its own false points, but by the recall some decibels higher. */
static size_t recommend(const ulm_threshold_sweep *s) {
    double merit[ULM_THRESHOLDS] = {0}, best = 0;
    for (size_t i = 0; i + MARGIN_STEPS < s->count; i++) {
        if (s->recall[i] > 0)
            merit[i] = s->recall[i + MARGIN_STEPS] * s->jaccard[i] / s->recall[i];
        best = fmax(best, merit[i]);
    }
    size_t lowest = 0;
    while (merit[lowest] < best - 0.005)
        lowest++;
    return lowest;
}

ulm_threshold_sweep ulm_sweep_threshold(MPI_Comm comm, const GArray *points, const ulm_truth *truth,
                                        double used_db) {
    g_autofree float *levels_db = levels_of(points);
    double highest_db = -INFINITY;
    for (guint i = 0; i < points->len; i++)
        highest_db = fmax(highest_db, fmin(levels_db[i], HIGHEST_DB));
    ulm_threshold_sweep s = {1, {used_db}};
    for (; s.count < ULM_THRESHOLDS && floor(used_db) + (double)s.count <= highest_db; s.count++)
        s.snr_db[s.count] = floor(used_db) + (double)s.count;
    for (size_t t = (size_t)ulm_rank(comm); t < s.count; t += (size_t)ulm_ranks(comm)) {
        g_autoptr(GArray) kept = ULM_ARRAY(ulm_point);
        for (guint i = 0; i < points->len; i++)
            if (t == 0 || levels_db[i] >= s.snr_db[t])
                g_array_append_val(kept, g_array_index(points, ulm_point, i));
        const ulm_accuracy accuracy = ulm_score_points(kept, truth);
        s.jaccard[t] = accuracy.jaccard;
        s.recall[t] = accuracy.recall;
        s.precision[t] = accuracy.precision;
    }
    ulm_sum(comm, s.jaccard, s.count);
    ulm_sum(comm, s.recall, s.count);
    ulm_sum(comm, s.precision, s.count);
    s.recommended = recommend(&s);
    return s;
}
