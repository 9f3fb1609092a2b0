/* Sparse normal equations, with six unknowns for each frame. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/** A sum of squares, in six numbers. */
typedef struct {
    double curvature[36], descent[6];
} ulm_squares;

/** Adds weight (miss + slope . x)^2. */
static inline void ulm_squares_add(ulm_squares *squares, const double slope[6], double miss,
                                   double weight) {
    for (int i = 0; i < 6; i++) {
        squares->descent[i] -= weight * slope[i] * miss;
        for (int j = 0; j < 6; j++)
            squares->curvature[6 * i + j] += weight * slope[i] * slope[j];
    }
}

typedef struct ulm_equations ulm_equations;

ulm_equations *ulm_equations_new(size_t frames);
void ulm_equations_free(ulm_equations *equations);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ulm_equations, ulm_equations_free)

/** Adds squares whose x is the sum of these frames' unknowns, each times its factor. */
void ulm_equations_add(ulm_equations *equations, const ulm_squares *squares, size_t count,
                       const size_t *frames, const double *factors);

/** Uses the equations up. False if they do not fix every unknown. */
bool ulm_equations_solve(ulm_equations *equations, double (*unknowns)[6]);
