#include "motion/motion.h"
#include "support/testing.h"

enum { LANDMARKS = 64 };

/* One in six is wild. */
static void scatter(const ulm_warp *warp, ulm_random *random, ulm_landmark *landmarks) {
    for (size_t i = 0; i < LANDMARKS; i++) {
        ULM_EACH_AXIS (k)
            landmarks[i].place[k] = ulm_uniform(random, -1, 1);
        ulm_warp_at(warp, landmarks[i].place, landmarks[i].displacement);
        ULM_EACH_AXIS (k)
            landmarks[i].displacement[k] += ulm_normal(random) * (i % 6 ? 0.01 : 2);
    }
}

Test(warp, is_found_among_wild_landmarks) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        ulm_random random = {seed};
        ulm_warp truth, found;
        ulm_landmark landmarks[LANDMARKS] = {0};
        ULM_EACH_AXIS (k)
            for (int t = 0; t < ULM_WARP_TERMS; t++)
                truth.terms[k][t] = ulm_normal(&random) * (t ? 0.1 : 2);
        scatter(&truth, &random, landmarks);
        cr_expect_geq(ulm_warp_fit(landmarks, LANDMARKS, ULM_WARP_AS_NEEDED, &found), 53);
        ULM_EACH_AXIS (k)
            for (int t = 0; t < ULM_WARP_TERMS; t++)
                expect_near(found.terms[k][t], truth.terms[k][t], 0.03);
    }
}

Test(warp, that_is_rigid_turns_but_does_not_stretch) {
    const ulm_warp truth = {{{1, 0.05, -0.2}, {0, 0.2}}};
    ulm_warp found;
    ulm_landmark landmarks[LANDMARKS] = {0};
    double turn[3];
    scatter(&truth, &(ulm_random){1}, landmarks);
    ulm_warp_fit(landmarks, LANDMARKS, ULM_WARP_RIGID, &found);
    ulm_warp_turn(&found, turn);
    expect_near(turn[ULM_Z], 0.2, 0.02);
    expect_near(found.terms[ULM_X][1], 0, 1e-4);
}

Test(motion, takes_a_point_back_with_its_tissue) {
    const ulm_imaging imaging = {{{0, 0, 7 * MM}, {0.1 * MM, 0.1 * MM, 0.1 * MM}, {30, 30, 30}},
                                 0.2 * MM};
    const ulm_warp moved = {{{0.15}, {-0.05}}};
    g_autoptr(GArray) poses = ULM_ARRAY(ulm_pose), points = ULM_ARRAY(ulm_point);
    g_autoptr(GArray) frames = g_array_set_size(ULM_ARRAY(ulm_frame_motion), 4);
    g_array_append_vals(poses, (ulm_pose[]){{1, true, moved}, {3, true, moved}}, 2);
    g_array_append_vals(points, &(ulm_point){0, {1.03 * MM, 1.99 * MM, 8 * MM}}, 1);
    ulm_correct_motion(&(ulm_registration){poses, true}, &imaging,
                       &(ulm_motion_options){.max_wavelengths = 1}, points, frames);
    ULM_EACH_AXIS (k) {
        expect_near(g_array_index(points, ulm_point, 0).position_m[k],
                    ((double[]){1, 2, 8})[k] * MM, 1e-12);
        expect_near(g_array_index(frames, ulm_frame_motion, 0).shift_m[k],
                    ((double[]){0.03, -0.01, 0})[k] * MM, 1e-12);
    }
}
