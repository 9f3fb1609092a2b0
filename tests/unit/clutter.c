#include "clutter/clutter.h"
#include "support/fields.h"

TestSuite(clutter, WITH_MPI);

enum { MOST_FRAMES = 200, EDGE = 16, VOXELS = EDGE * EDGE * EDGE };

/* Orthogonal patterns: number k turns k + 1 times through the frames, and through the voxels. */
typedef struct {
    size_t frames, count;
    double amplitudes[MOST_FRAMES], noise;
} mixture;

static double complex mixed(const void *context, size_t frame, const int voxel[3]) {
    const mixture *m = context;
    const double place = (voxel[0] + EDGE * (voxel[1] + EDGE * voxel[2])) / (double)VOXELS;
    const double complex turn = ulm_turn((double)frame / (double)m->frames + place);
    double complex sum = 0;
    for (size_t k = m->count; k-- > 0;)
        sum = (sum + m->amplitudes[k]) * turn;
    return sum + m->noise * noise_at(frame, voxel);
}

typedef struct {
    size_t rank;
    double power_left, singular_values[MOST_FRAMES];
} outcome;

static outcome filter(const mixture *m, ulm_clutter_options options) {
    const ulm_blocks blocks = ulm_blocks_cut(&(ulm_grid){.size = {EDGE, EDGE, EDGE}}, (int[3]){0});
    g_auto(ulm_field) field = field_of(MPI_COMM_SELF, &blocks, m->frames, mixed, m);
    g_auto(ulm_tissue) tissue = {0};
    outcome o = {0};
    ulm_error err;
    cr_assert_eq(ulm_clutter_filter(&field, &options, &tissue, o.singular_values, &err), ULM_OK);
    o.rank = tissue.count;
    for (const ulm_volumes *block = field.held; block < field.held + field.n_held; block++)
        for (size_t i = 0; i < m->frames * ulm_frame_stride(block); i++)
            o.power_left += ulm_power(block->iq[i]) / (double)(VOXELS * m->frames);
    return o;
}

Test(clutter, removes_the_strongest_vector) {
    const mixture m = {64, 3, {100, 10, 1}};
    expect_near(filter(&m, (ulm_clutter_options){.rank = 1}).power_left, 101, 0.01);
    expect_near(filter(&m, (ulm_clutter_options){.rank = 1, .spare_bubbles = true}).power_left, 101,
                0.01);
}

Test(clutter, the_upper_cut_removes_the_weakest) {
    const mixture m = {64, 3, {100, 10, 1}};
    expect_near(filter(&m, (ulm_clutter_options){.rank = 1, .keep_up_to = 2}).power_left, 100,
                0.01);
}

Test(clutter, rank_zero_removes_nothing) {
    expect_near(filter(&(mixture){64, 3, {100, 10, 1}}, (ulm_clutter_options){0}).power_left, 10101,
                0.1);
}

Test(clutter, removes_tissue_whose_phase_turns) {
    const mixture m = {8, 1, {1}}; /* exp(i pi t / 4) */
    expect_near(sqrt(filter(&m, (ulm_clutter_options){.rank = 1}).power_left), 0, 1e-5);
}

Test(clutter, finds_blood_80_db_below_tissue) {
    const outcome o = filter(&(mixture){64, 2, {10000, 1}}, (ulm_clutter_options){.rank = 1});
    expect_near(o.singular_values[1] / o.singular_values[0] * 10000, 1, 0.01);
    expect_near(o.power_left, 1, 0.01);
}

Test(clutter, automatic_rank_stops_at_a_gap) {
    const outcome o =
        filter(&(mixture){100, 3, {1000, 100, 10}, 1}, (ulm_clutter_options){.rank = -1});
    cr_expect_eq(o.rank, 3);
    expect_near(o.power_left, 0.97, 0.02);
}

Test(clutter, automatic_rank_follows_a_spectrum_without_a_gap) {
    mixture m = {MOST_FRAMES, 60, .noise = 1};
    for (size_t k = 0; k < m.count; k++) /* 2 dB a vector, down through the noise near the 42nd */
        m.amplitudes[k] = 1000 * pow(10, -0.1 * (double)k);
    const outcome o = filter(&m, (ulm_clutter_options){.rank = -1});
    expect_near((double)o.rank, 40, 6);
    cr_expect_lt(o.power_left, 1.05, "tissue is left: %g", o.power_left);
}

Test(clutter, automatic_rank_leaves_noise_and_silence_alone) {
    cr_expect_eq(filter(&(mixture){64, .noise = 1}, (ulm_clutter_options){.rank = -1}).rank, 0);
    cr_expect_eq(filter(&(mixture){64}, (ulm_clutter_options){.rank = -1}).rank, 0);
}
