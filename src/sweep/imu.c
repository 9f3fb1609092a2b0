#include "sweep/imu.h"

#include "base/numeric.h"

/* Long enough to average the sensor's noise, and short enough to pass a hand's unevenness. */
static const double window_s = 0.3;

/* The last sample that is not after the time, but never the log's last. */
static size_t sample_at(const ulm_imu_log *log, double time_s) {
    size_t low = 0, high = log->count - 1;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(log->times_s[middle] <= time_s ? &low : &high) = middle;
    }
    return low;
}

static ulm_affine attitude_at(const ulm_imu *imu, size_t frame) {
    const ulm_imu_log *log = imu->log;
    const double time_s = imu->start_s + (double)frame / imu->rate_hz;
    const size_t i = sample_at(log, time_s);
    const double share = (time_s - log->times_s[i]) / (log->times_s[i + 1] - log->times_s[i]);
    const ulm_affine whole = ulm_rigid_between(&log->attitudes[i + 1], &log->attitudes[i]);
    double twist[6] = {0};
    ulm_rigid_turn_vector(&whole, twist + 3);
    ULM_EACH_AXIS (k)
        twist[3 + k] *= CLAMP(share, 0, 1);
    const ulm_affine part = ulm_rigid_of_twist(twist);
    const ulm_affine sensor = ulm_affine_after(&log->attitudes[i], &part);
    return ulm_affine_after(&sensor, &imu->to_sensor);
}

ulm_status ulm_imu_align(const ulm_imu_log *log, const ulm_imu_mount *mount, size_t frames,
                         double rate_hz, ulm_imu *imu, ulm_error *err) {
    const double *angles = mount->rotation_rad, slack_s = 0.1;
    const ulm_affine to_frame =
        ulm_rigid_of_six((double[]){0, 0, 0, angles[0], angles[1], angles[2]});
    const double first_s = log->times_s[0], last_s = log->times_s[log->count - 1];
    *imu = (ulm_imu){frames,
                     rate_hz,
                     mount,
                     log,
                     isnan(mount->start_s) ? first_s : mount->start_s,
                     ulm_rigid_inverse(&to_frame)};
    if (isnan(rate_hz))
        return ulm_refuse(err, "input.frame_rate_hz is needed, to match it to the frames");
    const double end_s = imu->start_s + (double)(frames - 1) / rate_hz;
    if (log->count < 2 || imu->start_s < first_s - slack_s || end_s > last_s + slack_s)
        return ulm_refuse(err,
                          "it runs from %.3f to %.3f s, but the frames from %.3f to %.3f s: check "
                          "imu.start_s and input.frame_rate_hz",
                          first_s, last_s, imu->start_s, end_s);
    if (isnan(mount->start_s) && last_s > end_s + 0.5)
        return ulm_refuse(err,
                          "it lasts %.3f s, and the frames %.3f s: give the first frame's time in "
                          "imu.start_s",
                          last_s - first_s, end_s - first_s);
    imu->attitudes = g_new(ulm_affine, frames);
    for (size_t f = 0; f < frames; f++)
        imu->attitudes[f] = attitude_at(imu, f);
    ulm_rigid_rebase(imu->attitudes, frames);
    return ULM_OK;
}

enum { TERMS = 4 };

/* Least squares, of which the first term is wanted. */
typedef struct {
    double normal[TERMS * TERMS], sums[TERMS], squares, count;
} regression;

static void observe(regression *r, const double terms[TERMS], double value) {
    for (int i = 0; i < TERMS * TERMS; i++)
        r->normal[i] += terms[i / TERMS] * terms[i % TERMS];
    for (int i = 0; i < TERMS; i++)
        r->sums[i] += terms[i] * value;
    r->squares += value * value;
    r->count++;
}

/* So many observations in a row share their errors, which are at least `least`. */
static ulm_agreement conclude(regression r, double overlap, double least) {
    double fit[TERMS], left = r.squares;
    for (int i = 0; i < TERMS; i++) {
        r.normal[i * (TERMS + 1)] += i ? 1e-6 : 1e-18;
        fit[i] = r.sums[i];
    }
    if (r.count < 3 * overlap || !ulm_cholesky(TERMS, r.normal))
        return (ulm_agreement){0, INFINITY};
    ulm_cholesky_solve(TERMS, r.normal, fit);
    for (int i = 0; i < TERMS; i++)
        left -= fit[i] * r.sums[i];
    const double variance = fmax(left / (r.count - overlap), least * least);
    return (ulm_agreement){fit[0],
                           sqrt(variance * overlap * ulm_cholesky_variance(TERMS, r.normal, 0))};
}

static size_t frames_in(const ulm_imu *imu, double seconds) {
    return (size_t)fmax(round(seconds * imu->rate_hz), 1);
}

static void turn_over(const ulm_affine *poses, size_t span, double turn[3]) {
    const ulm_affine between = ulm_rigid_between(poses + span, poses);
    ulm_rigid_turn_vector(&between, turn);
}

ulm_agreement ulm_imu_compare_turns(const ulm_imu *imu, const ulm_affine *poses) {
    const size_t span = frames_in(imu, window_s);
    regression r = {0};
    for (size_t f = 0; f + span < imu->frames; f++) {
        double seen[3], felt[3];
        turn_over(poses + f, span, seen);
        turn_over(imu->attitudes + f, span, felt);
        observe(&r, (double[TERMS]){seen[ULM_X]}, felt[ULM_X]);
        observe(&r, (double[TERMS]){seen[ULM_Z]}, felt[ULM_Z]);
    }
    return conclude(r, (double)span, imu->mount->error_rad / 2);
}

double ulm_imu_discord(const ulm_imu *imu, const ulm_affine *poses) {
    const size_t span = MIN(frames_in(imu, 1), imu->frames - 1);
    double most = 0;
    for (size_t f = 0; f + span < imu->frames; f++) {
        double seen[3], felt[3];
        turn_over(poses + f, span, seen);
        turn_over(imu->attitudes + f, span, felt);
        most = fmax(most, fabs(seen[ULM_Y] - felt[ULM_Y]));
    }
    return most;
}

/* The mean acceleration across the plane around a frame, under a triangle: as the sensor felt it,
 * gravity and bias included; and in terms[0] as the second difference of its path gives it. The
 * other terms are the direction, in the room. */
static double acceleration_at(const ulm_imu *imu, const ulm_affine *poses, size_t frame,
                              size_t span, double terms[TERMS]) {
    const ulm_imu_log *log = imu->log;
    const double time_s = imu->start_s + (double)frame / imu->rate_hz;
    const double half_s = (double)span / imu->rate_hz;
    const ulm_affine attitude = attitude_at(imu, frame);
    double across[3], felt[3] = {0}, weights = 1e-30;
    ulm_rigid_axis(&poses[frame], ULM_Y, across);
    ulm_rigid_axis(&attitude, ULM_Y, terms + 1);
    terms[0] = 0;
    for (size_t i = 0; i < 3; i++) {
        double place[3];
        ulm_affine_apply(&poses[frame - span + i * span], imu->mount->position_m, place);
        terms[0] += (i == 1 ? -2 : 1) * ulm_dot(place, across) / (half_s * half_s);
    }
    for (size_t i = sample_at(log, time_s - half_s);
         i < log->count && log->times_s[i] < time_s + half_s; i++) {
        const double weight = fmax(1 - fabs(log->times_s[i] - time_s) / half_s, 0);
        ULM_EACH_AXIS (k)
            felt[k] += weight * ulm_dot(log->attitudes[i].rows[k], log->forces_m_s2 + 3 * i);
        weights += weight;
    }
    return ulm_dot(terms + 1, felt) / weights;
}

/* Changes of acceleration are compared, which drops the bias; gravity is fitted. */
ulm_agreement ulm_imu_compare_travel(const ulm_imu *imu, const ulm_affine *poses) {
    const size_t span = frames_in(imu, window_s);
    regression r = {0};
    for (size_t f = span; imu->log->forces_m_s2 && f + 2 * span < imu->frames; f++) {
        double before[TERMS], change[TERMS];
        const double felt = acceleration_at(imu, poses, f + span, span, change) -
                            acceleration_at(imu, poses, f, span, before);
        for (int i = 0; i < TERMS; i++)
            change[i] -= before[i];
        observe(&r, change, felt);
    }
    return conclude(r, (double)span, 1e-4);
}
