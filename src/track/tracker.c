#include "track/tracker.h"

#include "track/smooth.h"

enum { WARM_UP_FRAMES = 40 }; /* enough for a Kalman filter to forget where it began */

/* What the next ensemble must know of a point near the end of this one. */
typedef struct {
    GArray *chain; /* the wanted track that it ends, or NULL */
    bool taken;    /* it has a successor */
} standing;

struct ulm_tracker {
    ulm_track_options options;
    GArray *points, *standings; /* the last ensemble's end; then the new ensemble too */
    GQueue chains;              /* of GArrays of points, oldest first */
    int64_t reported;
};

ulm_tracker *ulm_tracker_new(const ulm_track_options *options) {
    ulm_tracker *t = g_new0(ulm_tracker, 1);
    t->options = *options;
    t->points = ULM_ARRAY(ulm_point);
    t->standings = ULM_ARRAY(standing);
    return t;
}

void ulm_tracker_free(ulm_tracker *t) {
    g_queue_clear_full(&t->chains, (GDestroyNotify)g_array_unref);
    g_array_unref(t->points);
    g_array_unref(t->standings);
    g_free(t);
}

static void extend_chains(ulm_tracker *t, guint first_new, bool wanted) {
    const ulm_point *points = ULM_ITEMS(t->points, ulm_point);
    standing *standings = ULM_ITEMS(g_array_set_size(t->standings, t->points->len), standing);
    g_autofree int *previous = g_new(int, t->points->len + 1);
    ulm_link(points, (int)t->points->len, &t->options, previous);
    for (guint i = first_new; i < t->points->len; i++) {
        /* Where the two ensembles disagree on a point's successor, the earlier one is right. */
        standing *before = previous[i] >= 0 ? &standings[previous[i]] : NULL;
        if (before && !before->taken) {
            standings[i].chain = before->chain;
            *before = (standing){NULL, true};
        } else if (wanted) {
            standings[i].chain = ULM_ARRAY(ulm_point);
            g_queue_push_tail(&t->chains, standings[i].chain);
        }
        if (standings[i].chain)
            g_array_append_val(standings[i].chain, points[i]);
    }
}

static void report_finished(ulm_tracker *t, int64_t oldest_alive, GArray *rows) {
    for (GArray *chain = NULL; (chain = g_queue_peek_head(&t->chains));) {
        const ulm_point *points = ULM_ITEMS(chain, ulm_point);
        if (points[chain->len - 1].frame >= oldest_alive)
            break;
        if (chain->len >= (guint)t->options.min_points)
            ulm_smooth_track(points, chain->len, t->reported++, &t->options, rows);
        g_array_unref(g_queue_pop_head(&t->chains));
    }
}

void ulm_tracker_add(ulm_tracker *t, const ulm_tracker_input *ensemble, GArray *rows) {
    guint dropped = t->points->len;
    g_array_append_vals(t->points, ensemble->points->data, ensemble->points->len);
    extend_chains(t, dropped, ensemble->wanted);

    const int64_t oldest_alive =
        ensemble->end_frame - (ensemble->continued ? t->options.max_gap + 1 : 0);
    const int64_t first_kept = oldest_alive - (ensemble->continued ? WARM_UP_FRAMES : 0);
    while (dropped < t->points->len &&
           g_array_index(t->points, ulm_point, dropped).frame < first_kept)
        dropped++;
    g_array_remove_range(t->points, 0, dropped);
    g_array_remove_range(t->standings, 0, dropped);
    report_finished(t, oldest_alive, rows);
}

int64_t ulm_tracker_oldest_start(const ulm_tracker *t) {
    const GArray *oldest = t->chains.head ? t->chains.head->data : NULL;
    return oldest ? g_array_index(oldest, ulm_point, 0).frame : INT64_MAX;
}
