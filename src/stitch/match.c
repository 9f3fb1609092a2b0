#include "stitch/match.h"

#include "base/numeric.h"

enum { MOST_TRIED = 40, MOST_PIECES = 64 };

/* Two sections are of one vessel within these. */
static const double same_place = 0.6, same_way = 0.95 /* a cosine */, same_log_speed = 1.2;

/* A match needs these, which chance stays well under: see docs/stitch.md. */
static const double least_evidence = 12, least_hold = 1.5;
static const double least_pieces = 3.5, least_pieces_in_2d = 5;

/* The section whose line passes nearest, within `gate`; or NULL. */
static const ulm_mark *partner_of(const ulm_sketch *sketch, const ulm_mark *mark, double gate,
                                  double least_cosine) {
    const double reach = hypot(gate, 1);
    const ulm_box cells =
        ulm_cells_near(&sketch->near_sections, mark->at, (double[]){reach, reach, reach});
    const ulm_mark *best = NULL;
    double least = INFINITY, across[3];
    ULM_EACH_FILED (&sketch->near_sections, cells, span) {
        const ulm_mark *other = &g_array_index(sketch->sections, ulm_mark, *span.item);
        if (ulm_dot(other->way, mark->way) < least_cosine ||
            fabsf(other->log_speed - mark->log_speed) > same_log_speed)
            continue;
        const double along = ulm_offset_from(other, mark->at, across);
        const double off_2 = ulm_dot(across, across), cost = off_2 + ulm_square(along / 2);
        if (fabs(along) < 1 && off_2 < gate * gate && cost < least) {
            least = cost;
            best = other;
        }
    }
    return best;
}

typedef struct {
    ulm_twist_equations lines;  /* that lay the vessels on each other */
    ulm_twist_equations points; /* whose matrix gives the square of any twist's motion */
    double count;
} fit;

static void add_pair(fit *f, const ulm_mark *still, const ulm_mark *moving, double weight) {
    ulm_mark between = *moving; /* a chord of a bend has the mean of its ends' directions */
    ULM_EACH_AXIS (k)
        between.way[k] += still->way[k];
    const double length = ulm_length(between.way);
    ULM_EACH_AXIS (k)
        between.way[k] /= length;
    double miss[3];
    ulm_offset_from(&between, still->at, miss);
    ulm_ask_across(&f->lines, moving->at, between.way, miss, weight);
    ulm_ask_point(&f->points, moving->at, (double[3]){0}, weight);
    f->count += weight;
}

/* The factor of lines + share * points; false if there is none. */
static bool factor(const fit *f, double share, double matrix[ULM_TWIST][ULM_TWIST]) {
    for (int i = 0; i < ULM_TWIST; i++)
        for (int j = 0; j < ULM_TWIST; j++)
            matrix[i][j] = f->lines.matrix[i][j] + share * f->points.matrix[i][j];
    return ulm_cholesky(ULM_TWIST, &matrix[0][0]);
}

/* One step of iterative closest lines, with the landmarks within `radius` of the guess. */
static void step_closer(const ulm_sketch *still, const ulm_sketch *moving, ulm_guess *guess,
                        double radius, double gate) {
    fit f = {0};
    for (size_t i = 0; i < ulm_landmarks(moving); i++) {
        const ulm_mark *own = &g_array_index(moving->sections, ulm_mark, i);
        if (ulm_distance(own->at, guess->at) > radius)
            continue;
        const ulm_mark mark = ulm_mark_moved(&guess->pose, own);
        const ulm_mark *other = partner_of(still, &mark, gate, gate > 1 ? 0.9 : same_way);
        double across[3];
        if (!other)
            continue;
        ulm_offset_from(other, mark.at, across);
        add_pair(&f, other, &mark, ulm_square(1 - ulm_dot(across, across) / (gate * gate)));
    }
    double matrix[ULM_TWIST][ULM_TWIST];
    if (f.count < 3 || !factor(&f, 0.005, matrix)) /* damped, so that a free motion stays small */
        return;
    ulm_cholesky_solve(ULM_TWIST, &matrix[0][0], f.lines.right);
    ulm_rigid_move(&guess->pose, f.lines.right);
}

/* Outwards from where the guess holds. */
static void settle(const ulm_sketch *still, const ulm_sketch *moving, ulm_guess *guess) {
    double diagonal[3];
    ULM_EACH_AXIS (k)
        diagonal[k] = moving->hull[k][1] - moving->hull[k][0];
    step_closer(still, moving, guess, guess->radius, 2);
    for (int doubled = 0; doubled == 0 || ldexp(guess->radius, doubled) < ulm_length(diagonal);
         doubled++) {
        step_closer(still, moving, guess, ldexp(guess->radius, doubled), 1.5);
        step_closer(still, moving, guess, ldexp(guess->radius, doubled), 1);
    }
    for (int step = 0; step < 4; step++)
        step_closer(still, moving, guess, INFINITY, step == 0 ? 1.5 : step == 1 ? 1 : same_place);
}

typedef struct {
    fit fit;
    double tracks[2];  /* in the shared sections: their own, and their partners' */
    double way_miss_2; /* summed over them */
    double centre[3];  /* likewise */
    double missed, pieces;
} tally;

static bool continues_a_piece(const GArray *pieces, const ulm_mark *mark) {
    for (guint i = 0; i < pieces->len; i++) {
        const ulm_mark *piece = &g_array_index(pieces, ulm_mark, i);
        double across[3];
        const double along = ulm_offset_from(piece, mark->at, across);
        if (ulm_dot(piece->way, mark->way) > same_way &&
            ulm_length(across) < same_place + 0.05 * fabs(along))
            return true;
    }
    return false;
}

/* Looks for the landmarks of `from` in `in`. */
static tally look_for(const ulm_sketch *in, const ulm_sketch *from, const ulm_affine *pose) {
    tally t = {.tracks = {1, 1}};
    g_autoptr(GArray) absent = ULM_ARRAY(float), pieces = ULM_ARRAY(ulm_mark);
    for (size_t i = 0; i < ulm_landmarks(from); i++) {
        const ulm_mark *own = &g_array_index(from->sections, ulm_mark, i);
        const ulm_mark mark = ulm_mark_moved(pose, own);
        const ulm_mark *other = partner_of(in, &mark, same_place, same_way);
        if (!other) {
            g_array_append_vals(absent, &own->tracks, ulm_sketch_sees(in, mark.at));
            continue;
        }
        add_pair(&t.fit, other, &mark, 1);
        g_array_append_vals(pieces, own,
                            pieces->len < MOST_PIECES && !continues_a_piece(pieces, own));
        t.tracks[0] += own->tracks;
        t.tracks[1] += other->tracks;
        t.way_miss_2 += 2 - 2 * ulm_dot(mark.way, other->way);
        ULM_EACH_AXIS (k)
            t.centre[k] += own->at[k];
    }
    t.pieces = pieces->len;
    /* Of a vessel's few bubbles, all may have come during one of the two recordings. */
    for (guint i = 0; i < absent->len; i++)
        t.missed += 1 - pow(t.tracks[0] / (t.tracks[0] + t.tracks[1]), ULM_ITEMS(absent, float)[i]);
    return t;
}

/* The least eigenvalue of the lines against the points, by bisection. Errors of direction seem to
 * hold even a straight vessel, so their part is taken off. */
static double hold_of(const tally *t) {
    double low = 0, matrix[ULM_TWIST][ULM_TWIST];
    for (int bit = 1; bit < 16; bit++)
        low += factor(&t->fit, -low - ldexp(1, -bit), matrix) ? ldexp(1, -bit) : 0;
    return fmax(low * t->fit.count - t->way_miss_2 / 2, 0);
}

ulm_agreement ulm_agreement_at(const ulm_sketch *still, const ulm_sketch *moving,
                               const ulm_affine *pose) {
    const ulm_affine back = ulm_rigid_inverse(pose);
    const tally there = look_for(still, moving, pose), here = look_for(moving, still, &back);
    ulm_agreement a = {*pose,
                       .shared = (there.fit.count + here.fit.count) / 2,
                       (there.missed + here.missed) / 2,
                       (hold_of(&there) + hold_of(&here)) / 2,
                       fmin(there.pieces, here.pieces),
                       still->planar};
    ULM_EACH_AXIS (k)
        a.centre[k] = there.centre[k] / fmax(there.fit.count, 1);
    return a;
}

/* What is missed counts for less where many separate vessels fit: two positions do not see equally
 * well. In a plane it counts for more, as vessels there often lie on each other by chance. */
static double evidence_of(const ulm_agreement *a) {
    return a->shared - a->missed * (a->planar ? 3 : fmin(sqrt(8 / a->pieces), 1));
}

bool ulm_contradicts(const ulm_agreement *a) {
    return a->missed > 2 * least_evidence + 4 * a->shared;
}

static bool is_plausible(const ulm_agreement *a) {
    return evidence_of(a) >= least_evidence;
}

static bool suffices(const ulm_agreement *a) {
    return is_plausible(a) && a->hold >= least_hold &&
           a->pieces * evidence_of(a) / a->shared >=
               (a->planar ? least_pieces_in_2d : least_pieces);
}

static bool is_at(const ulm_affine *pose, const ulm_affine *other, const double at[3],
                  double turn_rad) {
    return ulm_within_bounds(&(ulm_bounds){*other, turn_rad, 2}, pose, at);
}

/* Those that hold firmly come first. */
static int by_merit(const void *left, const void *right) {
    const ulm_agreement *a = left, *b = right;
    return suffices(a) != suffices(b) ? suffices(b) - suffices(a)
                                      : ULM_ORDER(evidence_of(b), evidence_of(a));
}

static ulm_match judge(GArray *found) {
    if (found->len == 0)
        return (ulm_match){ULM_UNMATCHED};
    g_array_sort(found, by_merit);
    const ulm_agreement *best = ULM_ITEMS(found, ulm_agreement);
    if (!suffices(best))
        return (ulm_match){is_plausible(best) && best->hold < least_hold ? ULM_FREE_TO_SLIDE
                                                                         : ULM_UNMATCHED,
                           *best};
    for (const ulm_agreement *rival = best + 1; rival < best + found->len; rival++) {
        /* Vessels that repeat fit as well in a small overlap as in a large one. */
        const bool as_good =
            suffices(rival) && rival->missed / rival->shared < best->missed / best->shared + 0.1;
        if ((as_good || evidence_of(rival) > 0.7 * evidence_of(best)) &&
            !is_at(&rival->pose, &best->pose, rival->centre, 0.1))
            return (ulm_match){ULM_AMBIGUOUS, *best};
    }
    return (ulm_match){ULM_MATCHED, *best};
}

ulm_match ulm_match_pair(const ulm_sketch *still, const ulm_sketch *moving,
                         const ulm_bounds *bounds) {
    g_autoptr(GArray) guesses = ulm_guess_poses(still, moving, bounds);
    g_autoptr(GArray) tried = ULM_ARRAY(ulm_affine), found = ULM_ARRAY(ulm_agreement);
    for (guint g = 0; g < guesses->len && tried->len < MOST_TRIED; g++) {
        ulm_guess *guess = &g_array_index(guesses, ulm_guess, g);
        bool known = false;
        for (guint t = 0; t < tried->len && !known; t++)
            known = is_at(&guess->pose, &g_array_index(tried, ulm_affine, t), guess->at, 0.3);
        if (known)
            continue;
        settle(still, moving, guess);
        g_array_append_val(tried, guess->pose);
        const ulm_agreement a = ulm_agreement_at(still, moving, &guess->pose);
        if (ulm_within_bounds(bounds, &a.pose, a.centre))
            g_array_append_val(found, a);
    }
    return judge(found);
}

ulm_twist_equations ulm_match_equations(const ulm_sketch *still, const ulm_sketch *moving,
                                        const ulm_affine *matched, const ulm_affine poses[2]) {
    fit f = {0};
    for (size_t i = 0; i < ulm_landmarks(moving); i++) {
        const ulm_mark *own = &g_array_index(moving->sections, ulm_mark, i);
        const ulm_mark mark = ulm_mark_moved(matched, own), now = ulm_mark_moved(&poses[1], own);
        const ulm_mark wanted = ulm_mark_moved(&poses[0], &mark);
        if (partner_of(still, &mark, same_place, same_way))
            add_pair(&f, &wanted, &now, 1);
    }
    return f.lines;
}
