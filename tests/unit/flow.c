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

Test(flow, mortal_bubbles_keep_their_number_life_and_range) {
    ulm_scene scene = one_vessel;
    scene.frames = 2000;
    scene.peak_speed_m_s[0] = scene.peak_speed_m_s[1] = 0.002;
    scene.mean_life = 20;
    scene.strength_range_db = 30;
    g_autoptr(GArray) rows = ulm_simulate_flow(&scene);
    g_autoptr(GHashTable) bubbles = g_hash_table_new(g_int64_hash, g_int64_equal);
    double weakest = INFINITY, strongest = 0;
    for (guint i = 0; i < rows->len; i++) {
        ulm_truth_row *row = &g_array_index(rows, ulm_truth_row, i);
        g_hash_table_add(bubbles, &row->bubble);
        weakest = fmin(weakest, row->strength);
        strongest = fmax(strongest, row->strength);
    }
    expect_near((double)rows->len / scene.frames, 100, 5);
    expect_near((double)rows->len / g_hash_table_size(bubbles), 20, 1);
    expect_near(20 * log10(strongest / weakest), 30, 0.1);
}

Test(flow, opposed_vessels_pulse_and_flow_both_ways) {
    ulm_scene scene = one_vessel;
    scene.vessels = 2;
    scene.opposed_gap_m = 0.3 * MM;
    scene.pulsatility = 0.4;
    g_autoptr(GArray) rows = ulm_simulate_flow(&scene), crossings = cross_section(rows);
    double sums_m[2][3] = {0}, counts[2] = {0}, apart_m[3], fastest_m_s = 0;
    for (guint i = 0; i < crossings->len; i++) {
        const crossing *c = &g_array_index(crossings, crossing, i);
        const int way = c->heading[ULM_X] > 0;
        ULM_EACH_AXIS (k)
            sums_m[way][k] += c->at_m[k];
        counts[way]++;
        fastest_m_s = fmax(fastest_m_s, c->speed_m_s);
    }
    ULM_EACH_AXIS (k)
        apart_m[k] = sums_m[0][k] / counts[0] - sums_m[1][k] / counts[1];
    const double along_m = ulm_dot(apart_m, g_array_index(crossings, crossing, 0).heading);
    expect_near(sqrt(ulm_dot(apart_m, apart_m) - along_m * along_m), 0.3 * MM, 0.02 * MM);
    expect_near(fastest_m_s, 1.4 * 0.03, 0.003);
}
