#include "base/predictor.h"

#include "base/geometry.h"
#include "base/numeric.h"

static double correlation(double lag, double spread) {
    return exp(-2 * ulm_square(M_PI * spread * lag));
}

void ulm_predictor(int count, double at, double spread, double noise, double *weights) {
    double matrix[ULM_LONGEST_PREDICTOR * ULM_LONGEST_PREDICTOR], sum = 0;
    for (int i = 0; i < count; i++) {
        weights[i] = correlation(at - i, spread);
        for (int j = 0; j <= i; j++)
            matrix[i * count + j] = correlation(i - j, spread) + (i == j ? noise : 0);
    }
    if (ulm_cholesky(count, matrix))
        ulm_cholesky_solve(count, matrix, weights);
    for (int i = 0; i < count; i++)
        sum += weights[i] * correlation(at - i, spread);
    for (int i = 0; i < count; i++)
        weights[i] /= sum;
}
