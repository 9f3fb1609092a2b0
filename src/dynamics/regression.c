#include "dynamics/regression.h"

#include "base/geometry.h"
#include "base/numeric.h"

enum { MOST = ULM_MOST_TRENDS + 1 };

typedef struct {
    const ulm_design *design;
    const double *exposures, *counts;
    double weights[MOST];
    /* At the last step: */
    double likelihood, pearson;
} model;

/* Newton's method on the first `n` terms. A weak prior keeps a vessel that is empty at rest finite.
 */
static bool fit(model *m, int n) {
    for (int iteration = 0; iteration < 50; iteration++) {
        double normal[MOST * MOST] = {0}, step[MOST] = {0}, longest = 0;
        m->likelihood = m->pearson = 0;
        for (size_t b = 0; b < m->design->bins; b++) {
            const double *x = m->design->terms[b];
            double predictor = 0;
            for (int i = 0; i < n; i++)
                predictor += m->weights[i] * x[i];
            const double mean = m->exposures[b] * exp(predictor);
            for (int i = 0; i < n; i++) {
                step[i] += (m->counts[b] - mean) * x[i];
                for (int j = 0; j <= i; j++)
                    normal[i * n + j] += mean * x[i] * x[j];
            }
            m->likelihood += m->counts[b] * predictor - mean;
            m->pearson += mean > 0 ? ulm_square(m->counts[b] - mean) / mean : 0;
        }
        for (int i = 1; i < n; i++) {
            normal[i * n + i] += 0.01;
            step[i] -= 0.01 * m->weights[i];
        }
        if (!ulm_cholesky(n, normal))
            return false;
        ulm_cholesky_solve(n, normal, step);
        for (int i = 0; i < n; i++)
            longest = fmax(longest, fabs(step[i]));
        if (longest < 1e-4)
            return true;
        for (int i = 0; i < n; i++)
            m->weights[i] += step[i] / fmax(longest, 1);
    }
    return false;
}

ulm_effect ulm_stimulus_effect(const ulm_design *design, const double *exposures,
                               const double *counts) {
    const ulm_effect unknown = {NAN, NAN, NAN};
    model m = {design, exposures, counts};
    double count = 0, exposure = 0, freedom = -design->trends - 1;
    for (size_t b = 0; b < design->bins; b++) {
        count += counts[b];
        exposure += exposures[b];
        freedom += exposures[b] > 0;
    }
    m.weights[0] = log(count / exposure);
    if (count == 0 || freedom < 1 || !fit(&m, design->trends))
        return unknown;
    const double without = m.likelihood;
    if (!fit(&m, design->trends + 1))
        return unknown;
    const double change = m.weights[design->trends],
                 deviance = fmax(2 * (m.likelihood - without), 0);
    return (ulm_effect){change, copysign(sqrt(deviance / fmax(m.pearson / freedom, 1)), change),
                        copysign(sqrt(deviance / (deviance + m.pearson + 1e-12)), change)};
}
