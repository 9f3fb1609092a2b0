/* The simulator's truth obeys Poiseuille's law. */
#include "simulate/flow.h"
#include "base/numeric.h"
#include "support/testing.h"

static const ulm_scene one_vessel = {
    .frame_rate_hz = FRAME_RATE,
    .frames = 200,
    .region_m = {{-2 * MM, 2 * MM}, {-2 * MM, 2 * MM}, {4 * MM, 8 * MM}},
    .vessels = 1,
    .bubbles = 100,
    .peak_speed_m_s = {0.03, 0.03},
    .seed = 3};

typedef struct {
    double at_m[3], speed_m_s, heading[3];
} crossing;

/* Where each bubble passes x = 0, and how fast; checks its velocity against its steps on the way.
 */
static GArray *cross_section(const GArray *rows) {
    GArray *crossings = ULM_ARRAY(crossing);
    g_autoptr(GHashTable) latest = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < rows->len; i++) {
        ulm_truth_row *now = &g_array_index(rows, ulm_truth_row, i);
        const ulm_truth_row *before = g_hash_table_lookup(latest, &now->bubble);
        g_hash_table_insert(latest, &now->bubble, now);
        if (!before)
            continue;
        crossing c = {.speed_m_s = ulm_length(now->velocity_m_s)};
        const double share =
            before->position_m[ULM_X] / (before->position_m[ULM_X] - now->position_m[ULM_X]);
        ULM_EACH_AXIS (k) {
            const double step_m = now->position_m[k] - before->position_m[k];
            expect_near(step_m * FRAME_RATE, (now->velocity_m_s[k] + before->velocity_m_s[k]) / 2,
                        3e-4);
            c.at_m[k] = before->position_m[k] + share * step_m;
            c.heading[k] = now->velocity_m_s[k] / c.speed_m_s;
        }
        g_array_append_vals(crossings, &c, share >= 0 && share < 1);
    }
    return crossings;
}

Test(flow, is_parabolic_across_a_vessel) {
    g_autoptr(GArray) rows = ulm_simulate_flow(&one_vessel), crossings = cross_section(rows);
    const crossing *all = ULM_ITEMS(crossings, crossing);
    cr_assert_gt(crossings->len, 100);
    /* Least squares of speed = a + b . p + c |p|^2, with p across the flow, in 0.1 mm. */
    double normal[16] = {0}, fit[4] = {0};
    g_autofree double(*terms)[4] = g_malloc_n(crossings->len, sizeof *terms);
    for (guint i = 0; i < crossings->len; i++) {
        double p[3];
        ULM_EACH_AXIS (k)
            p[k] = (all[i].at_m[k] - all[0].at_m[k]) / (0.1 * MM);
        memcpy(terms[i],
               (double[]){1, p[ULM_Y], p[ULM_Z],
                          ulm_dot(p, p) - ulm_square(ulm_dot(p, all[0].heading))},
               sizeof *terms);
        for (int j = 0; j < 16; j++)
            normal[j] += terms[i][j / 4] * terms[i][j % 4];
        for (int j = 0; j < 4; j++)
            fit[j] += terms[i][j] * all[i].speed_m_s;
    }
    cr_assert(ulm_cholesky(4, normal));
    ulm_cholesky_solve(4, normal, fit);
    double fastest = 0, slowest = INFINITY;
    for (guint i = 0; i < crossings->len; i++) {
        expect_near(all[i].speed_m_s, fit[0] + ulm_dot(fit + 1, terms[i] + 1), 5e-4);
        fastest = fmax(fastest, all[i].speed_m_s);
        slowest = fmin(slowest, all[i].speed_m_s);
    }
    cr_expect_lt(fit[3], 0);
    expect_near(fastest, 0.03, 1e-3);
    cr_expect_lt(slowest, 0.015);
}

Test(flow, keeps_the_concentration_asked_for) {
    g_autoptr(GArray) rows = ulm_simulate_flow(&one_vessel);
    expect_near((double)rows->len / one_vessel.frames, one_vessel.bubbles, 20);
}
