#include "support/testing.h"
#include "track/assign.h"

enum { MOST = 6 };

typedef struct {
    int rows, columns;
    double costs[MOST]
                [MOST + 1]; /* (row, column + 1), so a miss comes first; infinite for no edge */
} problem;

/* The least cost for each set of columns used, a row at a time. */
static double least_cost(const problem *p) {
    double least[1 << MOST] = {0};
    for (int row = 0; row < p->rows; row++)
        for (int set = (1 << MOST) - 1; set >= 0; set--) {
            least[set] += p->costs[row][0];
            for (int column = 0; column < p->columns; column++)
                if (set >> column & 1)
                    least[set] =
                        fmin(least[set], least[set ^ 1 << column] + p->costs[row][column + 1]);
        }
    return least[(1 << MOST) - 1];
}

Test(assignment, matches_an_exhaustive_search) {
    ulm_random random = {1};
    for (int trial = 0; trial < 3000; trial++) {
        problem p = {(int)random_below(&random, MOST + 1), (int)random_below(&random, MOST + 1)};
        const double miss_cost = ulm_uniform(&random, -2, 8);
        g_autoptr(GArray) edges = ULM_ARRAY(ulm_edge);
        for (int row = 0; row < p.rows; row++) {
            p.costs[row][0] = miss_cost;
            for (int column = 0; column < p.columns; column++) {
                const double cost = ulm_uniform(&random, -5, 10);
                const ulm_edge edge = {row, column, trial % 2 ? round(cost / 3) : cost}; /* ties */
                const bool present = random_below(&random, 3) > 0;
                p.costs[row][column + 1] = present ? edge.cost : INFINITY;
                g_array_append_vals(edges, &edge, present);
            }
        }
        int chosen[MOST], takers[MOST + 1] = {0};
        ulm_assign(edges, p.rows, p.columns, miss_cost, chosen);
        double total = 0;
        for (int row = 0; row < p.rows; row++) {
            total += p.costs[row][chosen[row] + 1];
            cr_assert(chosen[row] < 0 || ++takers[chosen[row]] == 1, "trial %d", trial);
        }
        expect_near(total, least_cost(&p), 1e-9);
    }
}

Test(assignment, a_range_of_depths_includes_both_ends) {
    ulm_point points[5] = {0};
    const double depths_m[] = {1, 2, 2, 3, 4};
    for (int i = 0; i < 5; i++)
        points[i].position_m[ULM_Z] = depths_m[i];
    int first = 0, end = 0;
    ulm_points_between(points, 5, 2, 3, &first, &end);
    cr_expect(first == 1 && end == 4);
}
