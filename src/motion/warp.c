#include "motion/warp.h"

#include "base/geometry.h"
#include "base/numeric.h"

enum { TERMS = ULM_WARP_TERMS, UNKNOWNS = 3 * TERMS, RIGID_UNKNOWNS = 6 };

static void terms_at(const double p[3], double terms[TERMS]) {
    terms[0] = 1;
    ULM_EACH_AXIS (k) {
        terms[1 + k] = p[k];
        terms[4 + k] = p[k] * p[k];
        terms[7 + k] = p[k] * p[(k + 1) % 3];
    }
}

void ulm_warp_at(const ulm_warp *warp, const double place[3], double displacement[3]) {
    double terms[TERMS];
    terms_at(place, terms);
    ULM_EACH_AXIS (k) {
        displacement[k] = 0;
        for (int t = 0; t < TERMS; t++)
            displacement[k] += warp->terms[k][t] * terms[t];
    }
}

void ulm_warp_add(ulm_warp *sum, double weight, const ulm_warp *other) {
    for (int i = 0; i < UNKNOWNS; i++)
        sum->terms[i / TERMS][i % TERMS] += weight * other->terms[i / TERMS][i % TERMS];
}

void ulm_warp_turn(const ulm_warp *warp, double turn[3]) {
    ULM_EACH_AXIS (k) {
        const int a = (k + 1) % 3, b = (k + 2) % 3;
        turn[k] = (warp->terms[b][1 + a] - warp->terms[a][1 + b]) / 2;
    }
}

static double miss(const ulm_warp *warp, const ulm_landmark *landmark) {
    double fitted[3];
    ulm_warp_at(warp, landmark->place, fitted);
    return ulm_distance(fitted, landmark->displacement);
}

/* Weighted least squares, with a cost on whatever is not a shift or a small rotation. */
static ulm_warp solve(const ulm_landmark *landmarks, const double *weights, size_t count,
                      double stiffness) {
    double normal[UNKNOWNS][UNKNOWNS] = {0};
    ulm_warp warp = {0};
    for (size_t i = 0; i < count; i++) {
        double terms[TERMS];
        terms_at(landmarks[i].place, terms);
        ULM_EACH_AXIS (k)
            for (int t = 0; t < TERMS; t++) {
                warp.terms[k][t] += weights[i] * terms[t] * landmarks[i].displacement[k];
                for (int u = 0; u <= t; u++)
                    normal[k * TERMS + t][k * TERMS + u] += weights[i] * terms[t] * terms[u];
            }
    }
    for (int i = 0; i < UNKNOWNS; i++) {
        const int k = i / TERMS, t = i % TERMS;
        normal[i][i] += t == 0 ? 1e-9 : stiffness + 1e-3;
        if (t >= 1 && t - 1 < k) /* a shear is the sum of two slopes, a rotation their difference */
            normal[i][(t - 1) * TERMS + 1 + k] += stiffness;
    }
    if (!ulm_cholesky(UNKNOWNS, (double *)normal))
        return (ulm_warp){0};
    ulm_cholesky_solve(UNKNOWNS, (double *)normal, (double *)warp.terms);
    return warp;
}

/* With Cauchy's weights, on the scale of the usual miss. */
static ulm_warp refine(const ulm_landmark *landmarks, size_t count, double stiffness, ulm_warp warp,
                       double *weights) {
    for (int round = 0; round < 4; round++) {
        for (size_t i = 0; i < count; i++)
            weights[i] = miss(&warp, &landmarks[i]);
        const double scale = fmax(1.5 * ulm_quantile(weights, count, 0.5), 0.01);
        for (size_t i = 0; i < count; i++)
            weights[i] = 1 / (1 + ulm_square(miss(&warp, &landmarks[i]) / scale));
        warp = solve(landmarks, weights, count, stiffness);
    }
    return warp;
}

/* Stein's shrinkage: what the supple fit explains, against twice what it would of noise. */
static double supple_share(const ulm_landmark *landmarks, const double *weights, size_t count,
                           const ulm_warp *rigid, const ulm_warp *supple) {
    double explained = 0, left = 0;
    for (size_t i = 0; i < count; i++) {
        const double square = ulm_square(miss(supple, &landmarks[i]));
        left += weights[i] * square;
        explained += weights[i] * (ulm_square(miss(rigid, &landmarks[i])) - square);
    }
    const double freedom = 3.0 * (double)count - UNKNOWNS;
    if (freedom < TERMS || explained <= 0)
        return 0;
    return fmax(1 - 2 * (UNKNOWNS - RIGID_UNKNOWNS) * left / freedom / explained, 0);
}

size_t ulm_warp_fit(const ulm_landmark *landmarks, size_t count, ulm_warp_kind kind,
                    ulm_warp *warp) {
    const double stiff = 1e6, supple_stiffness = 0.01, agreement = 0.25;
    g_autofree double *weights = g_new(double, count + 1);
    *warp = (ulm_warp){0};
    if (count == 0)
        return 0;
    ULM_EACH_AXIS (k) {
        for (size_t i = 0; i < count; i++)
            weights[i] = landmarks[i].displacement[k];
        warp->terms[k][0] = ulm_quantile(weights, count, 0.5);
    }
    const ulm_warp rigid = *warp = refine(landmarks, count, stiff, *warp, weights);
    if (kind != ULM_WARP_RIGID) {
        const ulm_warp supple = refine(landmarks, count, supple_stiffness, rigid, weights);
        const double share =
            kind == ULM_WARP_SUPPLE ? 1 : supple_share(landmarks, weights, count, &rigid, &supple);
        ulm_warp_add(warp, share, &supple);
        ulm_warp_add(warp, -share, &rigid);
    }
    size_t agreeing = 0;
    for (size_t i = 0; i < count; i++)
        agreeing += miss(warp, &landmarks[i]) < agreement;
    return agreeing;
}
