/* Ranks share out the pairs. What they find is put back in order before it is summed, so their
 * number does not change the answer. */
#include "stitch/arrange.h"

#include "base/progress.h"
#include "parallel/world.h"
#include "stitch/adjust.h"
#include "stitch/match.h"
#include "stitch/refine.h"

enum { CLOSING_STEPS = 3, MOST_FINE_STEPS = 20 };
static const double settled = 0.002, most_error = 0.5;

typedef struct {
    size_t still, moving;
    ulm_match match;
} pair;

typedef struct {
    const ulm_arrangement *a;
    GArray *pairs; /* all of them */
    ulm_affine *poses;
    ulm_pose_step *steps;
} state;

static bool is_mine(const ulm_arrangement *a, size_t index) {
    return index % (size_t)ulm_ranks(a->comm) == (size_t)ulm_rank(a->comm);
}

/* For pairs and ties, which begin alike. */
static int by_ends(const void *left, const void *right) {
    const size_t *a = left, *b = right;
    return a[0] != b[0] ? ULM_ORDER(a[0], b[0]) : ULM_ORDER(a[1], b[1]);
}

static void share(const ulm_arrangement *a, GArray *found) {
    ulm_gather_all(a->comm, found);
    g_array_sort(found, by_ends);
}

/* The span of the moving map along each axis of the still one. */
static void reach_of(const ulm_sketch *moving, const ulm_affine *pose, double span[3][2]) {
    for (int c = 0; c < 8; c++) {
        double own[3], at[3];
        ulm_sketch_corner(moving, c, own);
        ulm_affine_apply(pose, own, at);
        ULM_EACH_AXIS (k) {
            span[k][0] = c ? fmin(span[k][0], at[k]) : at[k];
            span[k][1] = c ? fmax(span[k][1], at[k]) : at[k];
        }
    }
}

static bool may_overlap(const ulm_sketch *still, const ulm_sketch *moving, const ulm_affine *pose,
                        double slack) {
    double span[3][2];
    reach_of(moving, pose, span);
    ULM_EACH_AXIS (k)
        if (span[k][0] > still->span[k][1] + slack || span[k][1] < still->span[k][0] - slack)
            return false;
    return true;
}

/* A 2D result flattens the vessels of a slab. Its neighbour in a sweep looks much the same, and a
 * match would pull the two into one plane. */
static bool are_comparable(const ulm_sketch *still, const ulm_sketch *moving,
                           const ulm_affine *pose) {
    if (!still->planar || !moving->planar)
        return still->planar == moving->planar;
    double span[3][2];
    reach_of(moving, pose, span);
    ULM_EACH_AXIS (k)
        if (still->span[k][0] == still->span[k][1] &&
            fmax(span[k][1] - still->span[k][0], still->span[k][0] - span[k][0]) > 0.1)
            return false;
    return true;
}

static ulm_affine start_of(const ulm_arrangement *a, const pair *p) {
    return a->starts ? ulm_rigid_between(&a->starts[p->moving], &a->starts[p->still])
                     : ulm_scaling(1);
}

static void match_pairs(const state *s) {
    const ulm_arrangement *a = s->a;
    const ulm_progress progress = ulm_progress_begin(a->listener, "matching");
    const size_t total = a->count * (a->count - 1) / 2;
    size_t index = 0;
    for (pair p = {0}; p.still < a->count; p.still++)
        for (p.moving = p.still + 1; p.moving < a->count; p.moving++) {
            if (!is_mine(a, index++))
                continue;
            const ulm_sketch *still = &a->sketches[p.still], *moving = &a->sketches[p.moving];
            const ulm_bounds bounds = {start_of(a, &p), a->turn_rad, a->shift};
            p.match = are_comparable(still, moving, &bounds.start) &&
                              may_overlap(still, moving, &bounds.start, a->shift)
                          ? ulm_match_pair(still, moving, &bounds)
                          : (ulm_match){ULM_UNMATCHED};
            g_array_append_vals(s->pairs, &p, 1);
            ulm_progress_report(&progress, (double)index / (double)total);
        }
    share(a, s->pairs);
}

static double length_mm(const ulm_arrangement *a, double length) {
    return 1e3 * length * a->wavelength_m;
}

static ulm_status refuse_pair(const ulm_arrangement *a, const pair *p, ulm_error *err) {
    const char *still = a->names[p->still], *moving = a->names[p->moving];
    const ulm_affine start = start_of(a, p);
    if (!are_comparable(&a->sketches[p->still], &a->sketches[p->moving], &start))
        return ulm_refuse(err,
                          "%s and %s: a 2D result is matched only with another in its own plane; "
                          "give poses.file, with poses.use=fixed",
                          still, moving);
    const char *const causes[] = {
        [ULM_UNMATCHED] = "too little overlap: they share too few vessels, within search.turn_deg "
                          "and search.shift_mm",
        [ULM_FREE_TO_SLIDE] = "too little overlap: the vessels that they share could slide along "
                              "themselves",
        [ULM_AMBIGUOUS] = "the overlap is ambiguous: their vessels fit at more than one pose"};
    return ulm_refuse(err,
                      "%s and %s: %s. Add a result between them, or give their poses in poses.file",
                      still, moving, causes[p->match.verdict]);
}

static bool is_stronger(const pair *p, const pair *than) {
    return p->match.verdict != than->match.verdict ? p->match.verdict > than->match.verdict
                                                   : p->match.best.hold > than->match.best.hold;
}

/* Grows a tree from the first result, always by the firmest match. */
static ulm_status chain_poses(const state *s, ulm_error *err) {
    g_autofree bool *placed = g_new0(bool, s->a->count);
    placed[0] = true;
    s->poses[0] = ulm_scaling(1);
    for (size_t done = 1; done < s->a->count; done++) {
        const pair *best = NULL;
        for (guint i = 0; i < s->pairs->len; i++) {
            const pair *p = &g_array_index(s->pairs, pair, i);
            if (placed[p->still] != placed[p->moving] && (!best || is_stronger(p, best)))
                best = p;
        }
        g_assert(best);
        if (best->match.verdict != ULM_MATCHED)
            return refuse_pair(s->a, best, err);
        const ulm_affine *found = &best->match.best.pose, back = ulm_rigid_inverse(found);
        if (placed[best->still])
            s->poses[best->moving] = ulm_affine_after(&s->poses[best->still], found);
        else
            s->poses[best->still] = ulm_affine_after(&s->poses[best->moving], &back);
        placed[best->still] = placed[best->moving] = true;
    }
    return ULM_OK;
}

static ulm_affine relative_pose(const state *s, const pair *p) {
    return ulm_rigid_between(&s->poses[p->moving], &s->poses[p->still]);
}

static bool meet(const state *s, const pair *p) {
    const ulm_sketch *still = &s->a->sketches[p->still], *moving = &s->a->sketches[p->moving];
    const ulm_affine pose = relative_pose(s, p);
    return are_comparable(still, moving, &pose) && may_overlap(still, moving, &pose, 1);
}

/* The coarse step holds the matches to their own poses, however far a loop is from closing. The
 * fine one takes every overlap, even if it was too small to be matched alone. */
static bool step(const state *s, bool fine, bool with_errors) {
    const ulm_arrangement *a = s->a;
    g_autoptr(GArray) ties = ULM_ARRAY(ulm_tie);
    for (size_t i = 0, index = 0; i < s->pairs->len; i++) {
        const pair *p = &g_array_index(s->pairs, pair, i);
        if (!(fine ? meet(s, p) : p->match.verdict == ULM_MATCHED) || !is_mine(a, index++))
            continue;
        const ulm_sketch *still = &a->sketches[p->still], *moving = &a->sketches[p->moving];
        const ulm_affine poses[2] = {s->poses[p->still], s->poses[p->moving]};
        const ulm_tie tie = {p->still, p->moving,
                             fine ? ulm_fine_equations(still, moving, poses)
                                  : ulm_match_equations(still, moving, &p->match.best.pose, poses)};
        g_array_append_val(ties, tie);
    }
    share(a, ties);
    return ulm_adjust_poses(ties, a->sketches, a->count, with_errors, s->poses, s->steps);
}

static bool solve(const state *s) {
    bool solved = true;
    for (int i = 0; i < CLOSING_STEPS && solved; i++)
        solved = step(s, false, false);
    double moved = INFINITY;
    for (int i = 0; i < MOST_FINE_STEPS && solved && moved > settled; i++) {
        solved = step(s, true, false);
        moved = 0;
        for (size_t r = 0; r < s->a->count; r++)
            moved = fmax(moved, s->steps[r].moved);
    }
    return solved && step(s, true, true);
}

/* Every overlap must bear the solution out, whether it was matched or not. */
static ulm_status check_pairs(const state *s, ulm_error *err) {
    const ulm_arrangement *a = s->a;
    for (guint i = 0; i < s->pairs->len; i++) {
        const pair *p = &g_array_index(s->pairs, pair, i);
        const bool matched = p->match.verdict == ULM_MATCHED;
        if (!matched && !meet(s, p))
            continue;
        const ulm_affine pose = relative_pose(s, p);
        const ulm_agreement now =
            ulm_agreement_at(&a->sketches[p->still], &a->sketches[p->moving], &pose);
        if (ulm_contradicts(&now) || (matched && now.shared < p->match.best.shared / 2))
            return ulm_refuse(err,
                              "%s and %s: their vessels disagree at the poses that the other "
                              "overlaps demand. The tissue may have changed shape: leave one out",
                              a->names[p->still], a->names[p->moving]);
        if (matched)
            ulm_say(a->listener, "%s and %s share %.3g mm of vessels", a->names[p->still],
                    a->names[p->moving], length_mm(a, now.shared));
    }
    return ULM_OK;
}

/* The least firm of a result's matches, or of all. */
static pair weakest_match(const state *s, const size_t *result) {
    pair weakest = {.match.best.hold = INFINITY};
    for (guint i = 0; i < s->pairs->len; i++) {
        const pair *p = &g_array_index(s->pairs, pair, i);
        if (p->match.verdict == ULM_MATCHED && p->match.best.hold < weakest.match.best.hold &&
            (!result || *result == p->still || *result == p->moving))
            weakest = *p;
    }
    return weakest;
}

ulm_status ulm_arrange(const ulm_arrangement *a, ulm_affine *poses, double *errors,
                       ulm_error *err) {
    g_autoptr(GArray) pairs = ULM_ARRAY(pair);
    g_autofree ulm_pose_step *steps = g_new0(ulm_pose_step, a->count);
    const state s = {a, pairs, poses, steps};
    match_pairs(&s);
    ULM_TRY(chain_poses(&s, err));
    const bool solved = solve(&s);
    ULM_TRY(check_pairs(&s, err));
    for (size_t r = 0; r < a->count; r++) {
        errors[r] = steps[r].error;
        if (solved && errors[r] <= most_error)
            continue;
        const pair p = weakest_match(&s, solved ? &r : NULL);
        return ulm_refuse(err,
                          "%s and %s: too little overlap to fix the pose within half a wavelength. "
                          "Add a result between them, or record for longer",
                          a->names[p.still], a->names[p.moving]);
    }
    return ULM_OK;
}
