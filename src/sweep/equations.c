/* Block elimination, the frames with the fewest links first. A path that doubles back then costs
 * little more than one that does not, where a band would span it all. */
#include "sweep/equations.h"

#include "base/numeric.h"
#include "base/points.h"

#include <string.h>

typedef struct {
    size_t other;
    double values[36]; /* this frame's rows, the other's columns */
} block;

typedef struct {
    ulm_squares own;
    GArray *blocks;
    bool done;
} node;

struct ulm_equations {
    size_t count;
    node *nodes;
};

ulm_equations *ulm_equations_new(size_t frames) {
    const ulm_equations e = {frames, g_new0(node, frames)};
    for (size_t f = 0; f < frames; f++)
        e.nodes[f].blocks = ULM_ARRAY(block);
    return g_memdup2(&e, sizeof e);
}

void ulm_equations_free(ulm_equations *e) {
    for (size_t f = 0; f < e->count; f++)
        g_array_unref(e->nodes[f].blocks);
    g_free(e->nodes);
    g_free(e);
}

static guint place_of(GArray *blocks, size_t other) {
    guint i = 0;
    while (i < blocks->len && g_array_index(blocks, block, i).other != other)
        i++;
    if (i == blocks->len)
        g_array_append_vals(blocks, &(block){other}, 1);
    return i;
}

static double *values_at(ulm_equations *e, size_t row, size_t column) {
    node *n = &e->nodes[row];
    if (row == column)
        return n->own.curvature;
    const guint place = place_of(n->blocks, column);
    return g_array_index(n->blocks, block, place).values;
}

void ulm_equations_add(ulm_equations *e, const ulm_squares *squares, size_t count,
                       const size_t *frames, const double *factors) {
    for (size_t a = 0; a < count; a++) {
        for (int i = 0; i < 6; i++)
            e->nodes[frames[a]].own.descent[i] += factors[a] * squares->descent[i];
        for (size_t b = 0; b < count; b++) {
            double *values = values_at(e, frames[a], frames[b]);
            for (int i = 0; i < 36; i++)
                values[i] += factors[a] * factors[b] * squares->curvature[i];
        }
    }
}

/* to -= transpose(left) right */
static void subtract_product(const double *left, const double *right, int columns,
                             double *restrict to) {
    for (int i = 0; i < 6; i++)
        for (int k = 0; k < 6; k++)
            for (int j = 0; j < columns; j++)
                to[columns * i + j] -= left[6 * k + i] * right[columns * k + j];
}

/* Leaves the frame's unknowns as its descent, less its blocks times the others' unknowns. */
static bool eliminate(ulm_equations *e, size_t frame) {
    node *n = &e->nodes[frame];
    if (!ulm_cholesky(6, n->own.curvature))
        return false;
    const guint count = n->blocks->len;
    block *solved = ULM_ITEMS(n->blocks, block);
    g_autofree block *links = g_memdup2(solved, count * sizeof *solved);
    ulm_cholesky_solve(6, n->own.curvature, n->own.descent);
    for (guint b = 0; b < count; b++)
        for (int j = 0; j < 6; j++) {
            double column[6];
            for (int i = 0; i < 6; i++)
                column[i] = solved[b].values[6 * i + j];
            ulm_cholesky_solve(6, n->own.curvature, column);
            for (int i = 0; i < 6; i++)
                solved[b].values[6 * i + j] = column[i];
        }
    for (guint a = 0; a < count; a++) {
        node *other = &e->nodes[links[a].other];
        g_array_remove_index_fast(other->blocks, place_of(other->blocks, frame));
        subtract_product(links[a].values, n->own.descent, 1, other->own.descent);
        for (guint b = 0; b < count; b++)
            subtract_product(links[a].values, solved[b].values, 6,
                             values_at(e, links[a].other, links[b].other));
    }
    return n->done = true;
}

bool ulm_equations_solve(ulm_equations *e, double (*unknowns)[6]) {
    g_autofree size_t *order = g_new(size_t, e->count);
    size_t done = 0;
    for (guint most = 4; done < e->count; most += 1 + most / 8)
        for (size_t f = 0; f < e->count; f++) {
            if (e->nodes[f].done || e->nodes[f].blocks->len > most)
                continue;
            if (!eliminate(e, f))
                return false;
            order[done++] = f;
        }
    while (done-- > 0) {
        const node *n = &e->nodes[order[done]];
        double *x = memcpy(unknowns[order[done]], n->own.descent, sizeof *unknowns);
        for (guint b = 0; b < n->blocks->len; b++) {
            const block *link = &g_array_index(n->blocks, block, b);
            for (int i = 0; i < 36; i++)
                x[i / 6] -= link->values[i] * unknowns[link->other][i % 6];
        }
    }
    return true;
}
