/* Laying one section on another leaves only the roll about the vessel unknown. Their neighbours
 * that lie alike in every other way vote for it, as in matching by point pair features. */
#include "stitch/search.h"

#include "base/numeric.h"
#include "vessels/vectors.h"

enum { MOST_ANCHORS = 400, NEIGHBOURS = 100, TRIALS = 32, ROLLS = 32, FEWEST_VOTES = 4 };
enum { TRAITS = 5, PLACE_BINS = 16, WAY_BINS = 4 };
enum { KEYS = PLACE_BINS * PLACE_BINS * WAY_BINS * WAY_BINS * WAY_BINS };
static const float way_tolerance = 0.15F, speed_tolerance = 0.8F /* of the logarithm */;

/* A neighbour in cylindrical coordinates about a section. */
typedef struct {
    float traits[TRAITS]; /* along and out; then its way: along, out and round */
    float roll;           /* in turns */
    float log_speed;
    uint32_t anchor;
} neighbour;

typedef struct {
    const ulm_sketch *still, *moving;
    const ulm_bounds *bounds;
    double radius;
    size_t stride, anchors; /* among the moving result's landmarks */
    GArray *filed[KEYS];    /* the anchors' neighbours, under every key that they may match */
    uint16_t votes[MOST_ANCHORS][ROLLS];
} search;

bool ulm_within_bounds(const ulm_bounds *bounds, const ulm_affine *pose, const double at[3]) {
    const ulm_affine change = ulm_rigid_between(pose, &bounds->start);
    double moved[3];
    ulm_affine_apply(&change, at, moved);
    return ulm_rigid_turn_rad(&change) <= bounds->turn_rad &&
           ulm_distance(at, moved) <= bounds->shift;
}

/* That holds so many neighbours, typically. */
static double neighbourhood(const ulm_sketch *sketch) {
    const ulm_mark *marks = ULM_ITEMS(sketch->sections, ulm_mark);
    const size_t count = ulm_landmarks(sketch);
    g_autofree double *distances = g_new(double, count);
    double radii[TRIALS];
    for (size_t t = 0; t < TRIALS; t++) {
        for (size_t i = 0; i < count; i++)
            distances[i] = ulm_distance(marks[i].at, marks[ulm_share(count, t, TRIALS)].at);
        radii[t] = ulm_quantile(distances, count, fmin(NEIGHBOURS / (double)count, 1));
    }
    return fmax(ulm_quantile(radii, TRIALS, 0.5), 4);
}

/* From coordinates in which the section lies at the origin and flows along x. */
static ulm_affine frame_of(const ulm_mark *mark) {
    double side[3], up[3];
    ulm_side_of(mark->way, side);
    ulm_cross(mark->way, side, up);
    ulm_affine frame;
    ULM_EACH_AXIS (k) {
        frame.rows[k][0] = mark->way[k];
        frame.rows[k][1] = side[k];
        frame.rows[k][2] = up[k];
        frame.rows[k][3] = mark->at[k];
    }
    return frame;
}

static void find_neighbours(const ulm_mark *marks, const ulm_buckets *near, size_t index,
                            double radius, GArray *neighbours) {
    const ulm_affine frame = frame_of(&marks[index]), into = ulm_rigid_inverse(&frame);
    const ulm_box cells = ulm_cells_near(near, marks[index].at, (double[]){radius, radius, radius});
    g_array_set_size(neighbours, 0);
    ULM_EACH_FILED (near, cells, span) {
        if (ulm_distance(marks[*span.item].at, marks[index].at) >= radius)
            continue;
        const ulm_mark m = ulm_mark_moved(&into, &marks[*span.item]);
        const double out = sqrt(ulm_square(m.at[1]) + ulm_square(m.at[2]));
        if (out < 1.5) /* the same vessel, which fits any roll */
            continue;
        const neighbour n = {{(float)m.at[0], (float)out, (float)m.way[0],
                              (float)((m.way[1] * m.at[1] + m.way[2] * m.at[2]) / out),
                              (float)((m.way[2] * m.at[1] - m.way[1] * m.at[2]) / out)},
                             atan2f((float)m.at[2], (float)m.at[1]) / (float)(2 * M_PI),
                             m.log_speed};
        g_array_append_val(neighbours, n);
    }
}

/* Sections fall anywhere along a vessel, and an error of direction grows with distance. */
static float tolerance_of(const search *s, int trait) {
    return trait < 2 ? (float)(0.6 + 0.03 * s->radius) : way_tolerance;
}

static int bins_of(int trait) {
    return trait < 2 ? PLACE_BINS : WAY_BINS;
}

static int bin_of(const search *s, int trait, float value) {
    const int bin = (int)((value / (trait < 2 ? s->radius : 1) + 1) / 2 * bins_of(trait));
    return CLAMP(bin, 0, bins_of(trait) - 1);
}

static void file_neighbour(search *s, const neighbour *n) {
    int low[TRAITS], size[TRAITS], keys = 1;
    for (int t = 0; t < TRAITS; t++) {
        low[t] = bin_of(s, t, n->traits[t] - tolerance_of(s, t));
        size[t] = bin_of(s, t, n->traits[t] + tolerance_of(s, t)) - low[t] + 1;
        keys *= size[t];
    }
    for (int i = 0; i < keys; i++) {
        int key = 0;
        for (int t = 0, rest = i; t < TRAITS; rest /= size[t++])
            key = key * bins_of(t) + low[t] + rest % size[t];
        s->filed[key] =
            g_array_append_vals(s->filed[key] ? s->filed[key] : ULM_ARRAY(neighbour), n, 1);
    }
}

static void file_anchors(search *s) {
    const ulm_mark *marks = ULM_ITEMS(s->moving->sections, ulm_mark);
    g_auto(ulm_buckets) near = ulm_file_marks(marks, ulm_landmarks(s->moving), s->radius / 2);
    g_autoptr(GArray) neighbours = ULM_ARRAY(neighbour);
    for (uint32_t anchor = 0; anchor < s->anchors; anchor++) {
        find_neighbours(marks, &near, anchor * s->stride, s->radius, neighbours);
        for (guint i = 0; i < neighbours->len; i++) {
            g_array_index(neighbours, neighbour, i).anchor = anchor;
            file_neighbour(s, &g_array_index(neighbours, neighbour, i));
        }
    }
}

static void vote(search *s, const neighbour *n, const bool *eligible) {
    int key = 0;
    float tolerances[TRAITS];
    for (int t = 0; t < TRAITS; t++) {
        key = key * bins_of(t) + bin_of(s, t, n->traits[t]);
        tolerances[t] = tolerance_of(s, t);
    }
    for (guint i = 0; s->filed[key] && i < s->filed[key]->len; i++) {
        const neighbour *other = &g_array_index(s->filed[key], neighbour, i);
        if (!eligible[other->anchor])
            continue;
        bool alike = fabsf(other->log_speed - n->log_speed) < speed_tolerance;
        for (int t = 0; t < TRAITS; t++)
            alike &= fabsf(other->traits[t] - n->traits[t]) < tolerances[t];
        /* For the two nearest rolls. */
        const unsigned below = (unsigned)((n->roll - other->roll + 2) * ROLLS);
        s->votes[other->anchor][below % ROLLS] += alike;
        s->votes[other->anchor][(below + 1) % ROLLS] += alike;
    }
}

static const ulm_mark *anchor_mark(const search *s, size_t anchor) {
    return &g_array_index(s->moving->sections, ulm_mark, anchor * s->stride);
}

static ulm_guess guess_of(const search *s, const ulm_mark *mark, size_t anchor, int roll) {
    const ulm_mark *own = anchor_mark(s, anchor);
    const ulm_affine from = frame_of(own), into = ulm_rigid_inverse(&from), to = frame_of(mark);
    const ulm_affine turn =
        ulm_rigid_from_angles((double[3]){0}, (double[3]){2 * M_PI * roll / ROLLS});
    const ulm_affine rolled = ulm_affine_after(&turn, &into);
    return (ulm_guess){ulm_affine_after(&to, &rolled),
                       {own->at[0], own->at[1], own->at[2]},
                       s->radius,
                       s->votes[anchor][roll]};
}

/* Which anchor a landmark of the still result is most likely to be. */
static ulm_guess best_guess(search *s, const ulm_mark *mark, const GArray *neighbours) {
    ulm_bounds loose = *s->bounds; /* a guess is rough */
    loose.turn_rad = fmin(loose.turn_rad + 0.2, M_PI);
    loose.shift += 2;
    const ulm_affine back = ulm_rigid_inverse(&loose.start);
    const ulm_mark expected = ulm_mark_moved(&back, mark);
    const double least_cosine = cos(loose.turn_rad);
    bool eligible[MOST_ANCHORS] = {0};
    for (size_t a = 0; a < s->anchors; a++) {
        const ulm_mark *own = anchor_mark(s, a);
        eligible[a] = ulm_dot(own->way, expected.way) >= least_cosine &&
                      fabsf(own->log_speed - mark->log_speed) < speed_tolerance &&
                      ulm_distance(own->at, expected.at) <= loose.shift;
    }
    for (guint i = 0; i < neighbours->len; i++)
        vote(s, &g_array_index(neighbours, neighbour, i), eligible);
    ulm_guess best = {.votes = FEWEST_VOTES - 1};
    for (size_t a = 0; a < s->anchors; a++)
        for (int roll = 0; eligible[a] && roll < ROLLS; s->votes[a][roll++] = 0)
            if (s->votes[a][roll] > best.votes) {
                const ulm_guess guess = guess_of(s, mark, a, roll);
                best = ulm_within_bounds(&loose, &guess.pose, guess.at) ? guess : best;
            }
    return best;
}

static int by_votes(const void *a, const void *b) {
    return ULM_ORDER(((const ulm_guess *)b)->votes, ((const ulm_guess *)a)->votes);
}

GArray *ulm_guess_poses(const ulm_sketch *still, const ulm_sketch *moving,
                        const ulm_bounds *bounds) {
    GArray *guesses = ULM_ARRAY(ulm_guess);
    if (ulm_landmarks(still) == 0 || ulm_landmarks(moving) == 0)
        return guesses;
    g_autofree search *s = g_new0(search, 1);
    s->still = still;
    s->moving = moving;
    s->bounds = bounds;
    s->radius = fmin(neighbourhood(still), neighbourhood(moving));
    s->stride = ulm_divide_up(ulm_landmarks(moving), MOST_ANCHORS);
    s->anchors = ulm_divide_up(ulm_landmarks(moving), s->stride);
    file_anchors(s);
    const ulm_mark *marks = ULM_ITEMS(still->sections, ulm_mark);
    g_auto(ulm_buckets) near = ulm_file_marks(marks, ulm_landmarks(still), s->radius / 2);
    g_autoptr(GArray) neighbours = ULM_ARRAY(neighbour);
    for (size_t i = 0; i < ulm_landmarks(still); i++) {
        find_neighbours(marks, &near, i, s->radius, neighbours);
        const ulm_guess guess = best_guess(s, &marks[i], neighbours);
        if (guess.votes >= FEWEST_VOTES)
            g_array_append_val(guesses, guess);
    }
    for (int key = 0; key < KEYS; key++)
        g_clear_pointer(&s->filed[key], g_array_unref);
    g_array_sort(guesses, by_votes);
    return guesses;
}
