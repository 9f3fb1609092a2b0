/* Optimal one-to-one assignment on a sparse graph. */
#pragma once
#include "base/points.h"

typedef struct {
    int row, column;
    double cost;
} ulm_edge;

/** Gives each row a column, or -1, at the least total cost; a row left out costs `miss_cost`.
 *  Edges are sorted by row. Time follows the edges of each contested cluster, not the whole. */
void ulm_assign(const GArray *edges, int n_rows, int n_columns, double miss_cost, int *column_of);

/** The points with z between two depths, among some sorted by z: *first to *end - 1. */
void ulm_points_between(const ulm_point *points, int count, double low_m, double high_m, int *first,
                        int *end);
