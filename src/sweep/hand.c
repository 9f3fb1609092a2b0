#include "sweep/hand.h"

#include "base/random.h"

const char *const ulm_sweep_courses[] = {"none",           "straight", "fan", "s-shaped",
                                         "back-and-forth", "rocking",  NULL};

enum { WOBBLE_STREAM = 1, IMU_STREAM, WAVES = 3 };

static const double degree = M_PI / 180;

/* Back and forth is this much of a sine: out, and over half of the way back. */
static const double arc = 0.85 * M_PI;

ulm_grid ulm_sweep_scene_grid(const ulm_sweep_scene *scene) {
    const int across = (int)scene->pixels[0];
    const double step_m = scene->pixel_m;
    return (ulm_grid){{-step_m * (across - 1) / 2, 0, 0},
                      {step_m, step_m, step_m},
                      {across, 1, (int)scene->pixels[1]}};
}

double ulm_hand_halfway(const ulm_sweep_scene *scene) {
    return (scene->frames - 1) * (scene->course == ULM_SWEEP_BACK_AND_FORTH ? M_PI / 6 / arc : 0.5);
}

/* The shift of the image's centre, and the turn about it, when a share of the way is done. */
static void course_at(const ulm_sweep_scene *scene, double done, double six[6]) {
    const double length_m = scene->length_m, turn = copysign(scene->turn_rad, length_m);
    six[ULM_Y] = length_m * done;
    switch (scene->course) {
    case ULM_SWEEP_FAN:
        six[ULM_Y] = length_m / turn * sin(turn * done);
        six[ULM_Z] = length_m / turn * (cos(turn * done) - 1);
        six[3 + ULM_X] = -turn * done;
        break;
    case ULM_SWEEP_S:
        six[ULM_X] = length_m / 12 * sin(2 * M_PI * done);
        six[3 + ULM_Z] = turn / 2 * sin(2 * M_PI * done);
        break;
    case ULM_SWEEP_BACK_AND_FORTH:
        six[ULM_Y] = length_m / (2 - sin(arc)) * sin(arc * done);
        break;
    case ULM_SWEEP_ROCKING: /* the image's edges go half as fast again, and half as slow */
        six[3 + ULM_X] =
            length_m / (scene->pixels[1] * scene->pixel_m) / (6 * M_PI) * sin(6 * M_PI * done);
        break;
    default:
        break;
    }
}

static ulm_affine pose_at(const ulm_sweep_scene *scene, uint64_t seed, double frame) {
    ulm_random random = ulm_random_stream(seed, WOBBLE_STREAM);
    const double duration_s = (scene->frames - 1) / scene->rate_hz, time_s = frame / scene->rate_hz;
    const double surge = 2 * M_PI * ceil(duration_s * ulm_uniform(&random, 0.6, 1.2));
    const double phase = ulm_uniform(&random, 0, 2 * M_PI), share = time_s / duration_s;
    double six[6] = {0}, centre[3];
    course_at(scene, share + scene->unevenness / surge * (sin(surge * share + phase) - sin(phase)),
              six);
    for (int i = 0; i < 6 * WAVES; i++) {
        const double size = i % 6 < 3 ? scene->tremor[0] * 1e-3 : scene->tremor[1] * degree;
        const double rate_hz = ulm_uniform(&random, 0.1, 1);
        six[i % 6] += size * sqrt(2.0 / WAVES) *
                      sin(2 * M_PI * (rate_hz * time_s + ulm_uniform(&random, 0, 1)));
    }
    const ulm_grid grid = ulm_sweep_scene_grid(scene);
    ulm_sweep_landmark(&grid, ULM_SWEEP_CENTRE, centre);
    ulm_affine pose = ulm_rigid_of_six(six);
    ULM_EACH_AXIS (k)
        pose.rows[k][3] += centre[k] - ulm_dot(pose.rows[k], centre);
    return pose;
}

ulm_affine ulm_hand_pose(const ulm_sweep_scene *scene, uint64_t seed, double frame) {
    const ulm_affine first = pose_at(scene, seed, 0), pose = pose_at(scene, seed, frame);
    return ulm_rigid_between(&pose, &first);
}

ulm_imu_log ulm_hand_imu(const ulm_sweep_scene *scene, uint64_t seed) {
    const double step_s = 1 / 200.0, gravity_m_s2 = 9.80665;
    const size_t count = (size_t)ceil((scene->frames - 1) / scene->rate_hz / step_s) + 1;
    const ulm_imu_log log = {count, g_new(double, count), g_new(ulm_affine, count),
                             g_new(double, 3 * count)};
    ulm_random random = ulm_random_stream(seed, IMU_STREAM);
    double drift[3], bias[3], held[6] = {0, 0, 0, M_PI}; /* the probe points about down */
    ULM_EACH_AXIS (k) {
        drift[k] = scene->imu_bias[0] * degree * ulm_normal(&random);
        bias[k] = scene->imu_bias[1] * ulm_normal(&random);
        held[3 + k] += ulm_uniform(&random, -1, 1) * (k == ULM_Z ? M_PI : 0.3);
    }
    const ulm_affine to_room = ulm_rigid_of_six(held);
    for (size_t i = 0; i < count; i++) {
        ulm_affine poses[3];
        double force[3], error[6] = {0}, axis[3];
        log.times_s[i] = (double)i * step_s;
        for (int j = 0; j < 3; j++) {
            const ulm_affine pose =
                ulm_hand_pose(scene, seed, (log.times_s[i] + (j - 1) * step_s) * scene->rate_hz);
            poses[j] = ulm_affine_after(&to_room, &pose);
        }
        ULM_EACH_AXIS (k) {
            force[k] = (poses[0].rows[k][3] - 2 * poses[1].rows[k][3] + poses[2].rows[k][3]) /
                           (step_s * step_s) +
                       (k == ULM_Z ? gravity_m_s2 : 0);
            error[3 + k] =
                drift[k] * log.times_s[i] + scene->imu_noise[0] * degree * ulm_normal(&random);
        }
        ULM_EACH_AXIS (k) {
            ulm_rigid_axis(&poses[1], k, axis);
            log.forces_m_s2[3 * i + (size_t)k] =
                ulm_dot(axis, force) + bias[k] + scene->imu_noise[1] * ulm_normal(&random);
        }
        const ulm_affine wrong = ulm_rigid_of_twist(error);
        log.attitudes[i] = ulm_affine_after(&wrong, &poses[1]);
    }
    return log;
}
