/* One bubble's pieces agree with each other at every scale, so they must share a half: otherwise
 * broken tracks would seem to resolve more than whole ones. */
#include "analysis/halves.h"

#include "parallel/world.h"

enum { LEAST_ENSEMBLES = 4, LONGEST_BREAK = 4 /* frames */ };

typedef struct {
    size_t first_row;
    int64_t frame[2]; /* first and last, like the positions */
    double position_m[2][3], last_velocity_m_s[3];
    int half; /* -1 until it is known */
} piece;

static void note_ends(void *pieces, const ulm_track *track) {
    const ulm_track_row *first = track->rows, *last = first + track->count - 1;
    piece p = {track->first_row, {first->frame, last->frame}, .half = -1};
    ULM_EACH_AXIS (k) {
        p.position_m[0][k] = first->position_m[k];
        p.position_m[1][k] = last->position_m[k];
        p.last_velocity_m_s[k] = last->velocity_m_s[k];
    }
    g_array_append_val((GArray *)pieces, p);
}

static int by_row(const void *a, const void *b) {
    return ULM_ORDER(((const piece *)a)->first_row, ((const piece *)b)->first_row);
}

static int by_start(const void *left, const void *right) {
    const piece *a = left, *b = right;
    if (a->frame[0] != b->frame[0])
        return ULM_ORDER(a->frame[0], b->frame[0]);
    const int order = ULM_ORDER(a->position_m[0][ULM_Z], b->position_m[0][ULM_Z]);
    return order ? order : by_row(a, b);
}

/* The piece after `from`, among those up to `end`, that starts where it was heading; or NULL. */
static piece *sequel_of(const ulm_track_source *source, piece *from, piece *end) {
    piece *low = from, *best = NULL;
    for (piece *high = end; low < high;) {
        piece *middle = low + (high - low) / 2;
        if (middle->frame[0] <= from->frame[1])
            low = middle + 1;
        else
            high = middle;
    }
    double least_m = source->wavelength_m / 2;
    for (piece *p = low; p < end && p->frame[0] <= from->frame[1] + LONGEST_BREAK; p++) {
        const double seconds = (double)(p->frame[0] - from->frame[1]) / source->frame_rate_hz;
        double ahead_m[3];
        ULM_EACH_AXIS (k)
            ahead_m[k] = from->position_m[1][k] + seconds * from->last_velocity_m_s[k];
        const double miss_m = ulm_distance(ahead_m, p->position_m[0]);
        if (p->half < 0 && miss_m < least_m) {
            least_m = miss_m;
            best = p;
        }
    }
    return best;
}

ulm_status ulm_split_in_halves(const ulm_track_source *source, ulm_halves *halves, ulm_error *err) {
    *halves = (ulm_halves){source};
    if (source->used_ensembles >= LEAST_ENSEMBLES)
        return ULM_OK;
    halves->by_track = ULM_ARRAY(piece);
    ULM_TRY(ulm_each_track(source, note_ends, NULL, halves->by_track, err));
    ulm_gather_all(source->comm, halves->by_track);
    g_array_sort(halves->by_track, by_start);
    piece *all = ULM_ITEMS(halves->by_track, piece);
    const guint count = halves->by_track->len;
    for (guint i = 0, bubbles = 0; i < count; i++) {
        if (all[i].half < 0)
            all[i].half = (int)(bubbles++ % 2);
        piece *sequel = sequel_of(source, &all[i], all + count);
        if (sequel)
            sequel->half = all[i].half;
    }
    g_array_sort(halves->by_track, by_row);
    return ULM_OK;
}

void ulm_halves_clear(ulm_halves *halves) {
    g_clear_pointer(&halves->by_track, g_array_unref);
}

unsigned ulm_half_of(const ulm_halves *halves, const ulm_track *track) {
    if (!halves->by_track)
        return halves->source->frames[track->rows[track->count / 2].frame].ensemble % 2;
    guint index = 0;
    g_array_binary_search(halves->by_track, &(piece){track->first_row}, by_row, &index);
    return (unsigned)g_array_index(halves->by_track, piece, index).half;
}
