/* A few tracks far apart are more likely one wide vessel than several thin ones, while many tracks
 * in two tight groups are two vessels. So the points are merged in Ward's order, and of all the
 * ways to cut that tree the one with the best Bayesian evidence is kept (Heller and Ghahramani
 * 2005). */
#include "vessels/lumens.h"

#include "base/geometry.h"

static const double least_spread = 0.025; /* no tracks agree better than this */

typedef ulm_lumen_part part;

static part joined(const part *a, const part *b) {
    const double count = a->count + b->count, weight = a->count * b->count / count;
    const double u = b->centre[0] - a->centre[0], v = b->centre[1] - a->centre[1];
    return (part){count,
                  {a->centre[0] + u * b->count / count, a->centre[1] + v * b->count / count},
                  {a->scatter[0] + b->scatter[0] + weight * u * u,
                   a->scatter[1] + b->scatter[1] + weight * u * v,
                   a->scatter[2] + b->scatter[2] + weight * v * v}};
}

static double squared_gap(const double a[2], const double b[2]) {
    return ulm_square(a[0] - b[0]) + ulm_square(a[1] - b[1]);
}

/* Of a round Gaussian whose width has a heavy-tailed prior, in a Dirichlet process that expects one
 * parallel vessel in ten wavelengths. */
static double log_evidence(const part *p, bool planar) {
    const double half_dimensions = planar ? 0.5 : 1, shape = 0.5,
                 scale = shape * ulm_square(least_spread);
    const double freedom = half_dimensions * (p->count - 1);
    const double squares =
        (p->scatter[0] + p->scatter[2]) / 2 + freedom * 2 * ulm_square(least_spread);
    return half_dimensions * log(0.01 / p->count) + lgamma(p->count) - freedom * log(2 * M_PI) +
           shape * log(scale) + lgamma(shape + freedom) - lgamma(shape) -
           (shape + freedom) * log(scale + squares);
}

typedef struct {
    part whole;
    int children[2]; /* -1 if it is best left whole */
    double evidence;
} branch;

/* The index in `open` of the one that costs least to join to `from`; on a tie, `preferred`. */
static int nearest_open(const branch *tree, const int *open, int count, int from, int preferred) {
    const part *a = &tree[from].whole;
    double least = INFINITY;
    int best = 0;
    for (int i = 0; i < count; i++) {
        const part *b = &tree[open[i]].whole;
        const double cost =
            squared_gap(a->centre, b->centre) * a->count * b->count / (a->count + b->count);
        if (open[i] != from && (cost < least || (cost == least && open[i] == preferred))) {
            least = cost;
            best = i;
        }
    }
    return best;
}

/* By chains of nearest neighbours. Returns the root. */
static int grow_tree(branch *tree, int leaves, bool planar) {
    int open[ULM_MOST_PIERCINGS] = {0}, chain[2 * ULM_MOST_PIERCINGS], links = 0, made = leaves;
    for (int i = 0; i < leaves; i++)
        open[i] = i;
    for (int count = leaves; count > 1;) {
        if (links == 0)
            chain[links++] = open[0];
        const int a = chain[links - 1], before = links > 1 ? chain[links - 2] : -1;
        const int place = nearest_open(tree, open, count, a, before), b = open[place];
        if (b != before && links <= count) {
            chain[links++] = b;
            continue;
        }
        links = b == before ? links - 2 : 0;
        const part whole = joined(&tree[a].whole, &tree[b].whole);
        const double as_one = log_evidence(&whole, planar),
                     apart = tree[a].evidence + tree[b].evidence;
        tree[made] =
            as_one >= apart ? (branch){whole, {-1, -1}, as_one} : (branch){whole, {a, b}, apart};
        open[place] = open[--count];
        for (int i = 0; i < count; i++)
            open[i] = open[i] == a ? made : open[i];
        made++;
    }
    return made - 1;
}

static double spread_towards(const part *p, const part *other) {
    const double u = other->centre[0] - p->centre[0], v = other->centre[1] - p->centre[1];
    const double squares =
        p->scatter[0] * u * u + 2 * p->scatter[1] * u * v + p->scatter[2] * v * v;
    return sqrt(squares / (u * u + v * v + 1e-18) / p->count + ulm_square(least_spread));
}

/* The two halves of an evenly filled band lie 1.73 times the sum of their spreads apart. */
static bool belong_together(const part *large, const part *small) {
    const double gap = sqrt(squared_gap(large->centre, small->centre)),
                 spread = spread_towards(large, small);
    const bool stray = 5 * small->count <= large->count && gap < 3 * spread + 0.3;
    return stray || gap < 2.3 * (spread + spread_towards(small, large));
}

static void name_lumens(ulm_lumens *l) {
    for (int i = 0; i < l->count; i++) {
        l->parts[i].lumen = i;
        for (int j = 0; j < i; j++) {
            const bool larger = l->parts[i].count > l->parts[j].count;
            const int old = l->parts[i].lumen, new = l->parts[j].lumen;
            if (old != new &&belong_together(&l->parts[larger ? i : j], &l->parts[larger ? j : i]))
                for (int k = 0; k <= i; k++)
                    l->parts[k].lumen = l->parts[k].lumen == old ? new : l->parts[k].lumen;
        }
    }
}

void ulm_find_lumens(const double (*points)[2], int count, bool planar, ulm_lumens *lumens) {
    branch tree[2 * ULM_MOST_PIERCINGS];
    const double alone = log_evidence(&(part){1}, planar);
    part all = {0};
    for (int i = 0; i < count; i++) {
        tree[i] = (branch){{1, {points[i][0], points[i][1]}}, {-1, -1}, alone};
        all = joined(&all, &tree[i].whole);
    }
    lumens->parts[0] = all;
    lumens->count = 1;
    if (all.scatter[0] + all.scatter[2] < count * ulm_square(2.3 * least_spread))
        return; /* too tight to hold two */
    int pending[ULM_MOST_PIERCINGS] = {grow_tree(tree, count, planar)};
    lumens->count = 0;
    for (int waiting = 1; waiting > 0;) {
        const branch *b = &tree[pending[--waiting]];
        if (b->children[0] < 0)
            lumens->parts[lumens->count++] = b->whole;
        for (int i = 0; i < 2 && b->children[0] >= 0; i++)
            pending[waiting++] = b->children[i];
    }
    name_lumens(lumens);
}

int ulm_lumen_at(const ulm_lumens *lumens, const double point[2]) {
    double best = -INFINITY;
    int lumen = -1;
    for (const part *p = lumens->parts; p < lumens->parts + lumens->count; p++) {
        const double variance =
            (p->scatter[0] + p->scatter[2]) / p->count + 4 * ulm_square(least_spread);
        const double distance = squared_gap(p->centre, point) / variance;
        if (distance > 9)
            continue;
        const double score = lumens->count > 1 ? log(p->count / variance) - distance : 0;
        lumen = score > best ? p->lumen : lumen;
        best = fmax(best, score);
    }
    return lumen;
}
