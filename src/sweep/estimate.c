#include "sweep/estimate.h"

#include "base/progress.h"
#include "sweep/learned.h"
#include "sweep/path.h"

static double farthest_y(const ulm_speckle *s, const ulm_affine *poses) {
    double farthest = 0, to[3];
    for (size_t f = 0; f < s->frames; f++) {
        ulm_affine_apply(&poses[f], s->centre_m, to);
        farthest = fabs(to[ULM_Y]) > fabs(farthest) ? to[ULM_Y] : farthest;
    }
    return farthest;
}

/* The log of the odds that the true ratio is 1 and not -1. */
static double odds_of(ulm_agreement a) {
    return 2 * a.ratio / (ulm_square(a.error) + 0.01);
}

static void choose_direction(const ulm_sweep_evidence *e, ulm_affine *poses) {
    const ulm_speckle *s = e->links->speckle;
    if ((farthest_y(s, poses) < 0) != e->backwards)
        ulm_rigid_mirror(poses, s->frames);
    if (!e->imu)
        return;
    const double odds = odds_of(ulm_imu_compare_turns(e->imu, poses)) +
                        odds_of(ulm_imu_compare_travel(e->imu, poses));
    const double convincing = 5;
    if (odds < -convincing)
        ulm_rigid_mirror(poses, s->frames);
    if (fabs(odds) > convincing)
        ulm_say(e->listener, "the IMU shows that the probe went towards %cy",
                farthest_y(s, poses) < 0 ? '-' : '+');
    else
        ulm_say(e->listener, "warning: the motion is too even for the IMU to tell its direction, "
                             "so path.backwards gives it");
}

static ulm_status fuse(const ulm_sweep_evidence *e, ulm_sweep_path *path, ulm_error *err) {
    const double discord = ulm_imu_discord(e->imu, path->poses);
    if (discord > 2 * M_PI / 180 + 5 * e->imu->mount->error_rad)
        return ulm_refuse(err,
                          "the IMU and the images differ by %.1f degrees within a second, in the "
                          "image's plane: check imu.rotation_deg and imu.start_s",
                          discord * 180 / M_PI);
    path->attitudes = e->imu->attitudes;
    path->attitude_error = e->imu->mount->error_rad;
    ulm_path_refine(path);
    const ulm_agreement travel = ulm_imu_compare_travel(e->imu, path->poses);
    const double trust = 1 / (1 + ulm_square(travel.error / e->curve_error));
    const double scale = CLAMP(1 + trust * (travel.ratio - 1), 0.5, 2);
    if (fabs(scale - 1) < 0.002)
        return ULM_OK;
    ulm_say(e->listener, "the IMU's accelerations change the distances by %+.1f%%",
            100 * (scale - 1));
    for (size_t row = 0; row < e->links->speckle->n_rows; row++)
        e->curve[row].width_m *= scale;
    for (size_t f = 0; f < e->imu->frames; f++)
        path->poses[f].rows[ULM_Y][3] *= scale;
    ulm_path_refine(path);
    return ULM_OK;
}

ulm_status ulm_sweep_estimate(const ulm_sweep_evidence *e, ulm_affine *poses, ulm_error *err) {
    ulm_links *links = e->links;
    const size_t steps = links->speckle->frames - 1;
    if (links->lost > steps / 5)
        return ulm_refuse(err,
                          "%zu of its %zu steps share no speckle with the frame before: the probe "
                          "must move less than the beam's thickness in a frame",
                          links->lost, steps);
    if (links->lost > 0)
        ulm_say(e->listener, "warning: %zu steps share no speckle, and are guessed from the others",
                links->lost);
    ulm_sweep_path path = {links, e->curve, poses};
    ulm_path_follow(&path);
    ulm_path_refine(&path);
    choose_direction(e, poses);
    if (e->imu)
        ULM_TRY(fuse(e, &path, err));
    /* Each round closes the loop a little further from where the probe turned. */
    const size_t near = links->all->len;
    for (size_t round = 0, known = near; round < 4 && ulm_path_revisit(&path) > 0; round++) {
        ulm_learned_judge(links, known, e->network);
        known = links->all->len;
        ulm_path_refine(&path);
    }
    ulm_say(e->listener, "the path rests on %zu pairs of near frames, and %zu between passes", near,
            links->all->len - near);
    return ULM_OK;
}
