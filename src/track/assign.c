/* Shortest augmenting paths with column prices (Jonker and Volgenant), by Dijkstra's search. Being
 * left out is a column of each row's own, so every search ends nearby. */
#include "track/assign.h"

#include <math.h>

typedef struct {
    double price, distance;
    double cost; /* of the edge to its row */
    double cost_on_path;
    int row, row_on_path;
    bool done;
} column;

typedef struct {
    double distance;
    int column;
} entry;

typedef struct {
    const ulm_edge *edges;
    int *first_edge, *column_of;
    int n_columns;
    double miss_cost;
    column *columns;
    GArray *heap, *touched;
} solver;

static void push(GArray *heap, entry added) {
    guint at = heap->len;
    entry *entries = ULM_ITEMS(g_array_append_val(heap, added), entry);
    for (; at > 0 && entries[(at - 1) / 2].distance > added.distance; at = (at - 1) / 2)
        entries[at] = entries[(at - 1) / 2];
    entries[at] = added;
}

static entry pop(GArray *heap) {
    entry *entries = ULM_ITEMS(heap, entry);
    const guint count = heap->len - 1;
    const entry top = entries[0], last = entries[count];
    guint at = 0;
    for (guint child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && entries[child + 1].distance < entries[child].distance;
        if (entries[child].distance >= last.distance)
            break;
        entries[at] = entries[child];
    }
    entries[at] = last;
    g_array_set_size(heap, count);
    return top;
}

static void reach(solver *s, ulm_edge edge, double row_distance) {
    column *c = &s->columns[edge.column];
    const double distance = row_distance + edge.cost - c->price;
    if (c->done || distance >= c->distance)
        return;
    if (isinf(c->distance))
        g_array_append_val(s->touched, edge.column);
    c->distance = distance;
    c->row_on_path = edge.row;
    c->cost_on_path = edge.cost;
    push(s->heap, (entry){distance, edge.column});
}

static int nearest_free_column(solver *s, int row) {
    for (double row_distance = 0;;) {
        for (int e = s->first_edge[row]; e < s->first_edge[row + 1]; e++)
            reach(s, s->edges[e], row_distance);
        reach(s, (ulm_edge){row, s->n_columns + row, s->miss_cost}, row_distance);
        int nearest = pop(s->heap).column;
        while (s->columns[nearest].done)
            nearest = pop(s->heap).column;
        column *c = &s->columns[nearest];
        c->done = true;
        if (c->row < 0)
            return nearest;
        row = c->row;
        row_distance = c->distance - (c->cost - c->price);
    }
}

static void add_row(solver *s, int row) {
    int at = nearest_free_column(s, row);
    const double length = s->columns[at].distance;
    while (at >= 0) {
        column *c = &s->columns[at];
        const int given_up = s->column_of[c->row_on_path];
        c->row = c->row_on_path;
        c->cost = c->cost_on_path;
        s->column_of[c->row] = at;
        at = given_up;
    }
    for (guint i = 0; i < s->touched->len; i++) {
        column *c = &s->columns[g_array_index(s->touched, int, i)];
        c->price += c->done ? c->distance - length : 0;
        c->distance = INFINITY;
        c->done = false;
    }
    g_array_set_size(s->touched, 0);
    g_array_set_size(s->heap, 0);
}

void ulm_assign(const GArray *edges, int n_rows, int n_columns, double miss_cost, int *column_of) {
    g_autofree int *first_edge = g_new0(int, (size_t)n_rows + 1);
    g_autofree column *columns = g_new0(column, (size_t)n_columns + (size_t)n_rows + 1);
    g_autoptr(GArray) heap = ULM_ARRAY(entry), touched = ULM_ARRAY(int);
    solver s = {ULM_ITEMS(edges, ulm_edge),
                first_edge,
                column_of,
                n_columns,
                miss_cost,
                columns,
                heap,
                touched};
    for (guint e = 0; e < edges->len; e++)
        first_edge[s.edges[e].row + 1]++;
    for (int c = 0; c < n_columns + n_rows; c++)
        columns[c] = (column){.distance = INFINITY, .row = -1};
    for (int row = 0; row < n_rows; row++) {
        first_edge[row + 1] += first_edge[row];
        column_of[row] = -1;
    }
    for (int row = 0; row < n_rows; row++)
        add_row(&s, row);
    for (int row = 0; row < n_rows; row++)
        column_of[row] = column_of[row] < n_columns ? column_of[row] : -1;
}

static int first_deeper(const ulm_point *points, int count, double depth_m) {
    int low = 0;
    for (int high = count; low < high;) {
        const int middle = low + (high - low) / 2;
        if (points[middle].position_m[2] > depth_m)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void ulm_points_between(const ulm_point *points, int count, double low_m, double high_m, int *first,
                        int *end) {
    *first = first_deeper(points, count, nextafter(low_m, -INFINITY));
    *end = first_deeper(points, count, high_m);
}
