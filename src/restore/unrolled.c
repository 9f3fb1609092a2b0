#include "restore/unrolled.h"

#include "restore/denoiser.h"

#include <string.h>

enum { ROUNDS = 10 };
enum { STEP, MOMENTUM, LEVEL, SHARE, KINDS };
static const double pace = 5; /* these few parameters must move further than a network's */

static size_t parameter_at(int kind, int round) {
    return ulm_model_parameters(&ulm_restorer_model) -
           (size_t)((KINDS - kind) * ULM_CHANNEL_GROUP - round);
}

/* All parameters 0 give FISTA. The threshold lies between the noise's and the brightest voxel's, so
 * that one training serves any contrast. */
typedef struct {
    double step, momentum;
    ulm_per_lane threshold;
} round_rule;

static round_rule rule_of(const ulm_problem *p, int round, ulm_per_lane log_peak) {
    double values[KINDS];
    for (int kind = 0; kind < KINDS; kind++)
        values[kind] = pace * p->parameters[parameter_at(kind, round)];
    round_rule rule = {exp(values[STEP]) / p->model->largest,
                       round / (round + 3.0) + values[MOMENTUM] / 3};
    ULM_EACH_LANE (l)
        rule.threshold.lane[l] = (float)(rule.step * ULM_L1_WEIGHT *
                                         exp(values[LEVEL] + values[SHARE] / 3 * log_peak.lane[l]));
    return rule;
}

static ulm_per_lane log_peak_of(const ulm_problem *p) {
    ulm_per_lane peak = ulm_lanes_peak(p->b, p->model->voxels);
    ULM_EACH_LANE (l)
        peak.lane[l] = logf(1 + peak.lane[l] / (float)ULM_L1_WEIGHT);
    return peak;
}

/* What a round leaves for the way back: the slope, and the iterate before and after shrinking. */
typedef struct {
    ulm_lanes *slope, *stepped, *x;
} record;

static void take_round(const ulm_problem *p, round_rule rule, const ulm_lanes *x,
                       const ulm_lanes *before, record r) {
    const size_t n = p->model->voxels;
    ulm_lanes_add(x, ulm_in_all_lanes(-1), before, n, r.stepped);
    ulm_lanes_add(x, ulm_in_all_lanes(rule.momentum), r.stepped, n, r.stepped);
    ulm_misfit(p, r.stepped, r.slope);
    ulm_lanes_add(r.stepped, ulm_in_all_lanes(rule.step), r.slope, n, r.stepped);
    ulm_lanes_shrink(memcpy(r.x, r.stepped, n * sizeof *x), rule.threshold, n);
}

void ulm_solve_unrolled(const ulm_problem *p, ulm_lanes *x) {
    const size_t n = p->model->voxels;
    g_autofree ulm_lanes *work = ULM_BUFFER(ulm_lanes, 3 * n);
    ulm_lanes *const iterates[2] = {x, work + 2 * n};
    const ulm_per_lane log_peak = log_peak_of(p);
    for (int i = 0; i < ROUNDS; i++)
        take_round(p, rule_of(p, i, log_peak), iterates[i % 2], iterates[1 - i % 2],
                   (record){work, work + n, iterates[1 - i % 2]});
}

/* Takes the gradient back through the shrinking, and returns that by the threshold's logarithm. */
static ulm_per_lane unshrink(const ulm_lanes *stepped, ulm_per_lane threshold, size_t count,
                             ulm_lanes *blame) {
    ulm_per_lane by_threshold = {0};
    for (size_t i = 0; i < count; i++)
        ULM_EACH_LANE (l) {
            const float size = sqrtf(ulm_power(stepped[i].frame[l]) + 1e-30F),
                        lost = threshold.lane[l] / size;
            const float complex unit = stepped[i].frame[l] / size;
            const float along = crealf(blame[i].frame[l] * conjf(unit));
            by_threshold.lane[l] -= lost < 1 ? along * threshold.lane[l] : 0;
            blame[i].frame[l] = lost < 1 ? (1 - lost) * blame[i].frame[l] + lost * along * unit : 0;
        }
    return by_threshold;
}

static void go_back(const ulm_problem *p, const record *records, ulm_lanes *blame,
                    float *gradients) {
    const size_t n = p->model->voxels;
    const ulm_per_lane log_peak = log_peak_of(p);
    g_autofree ulm_lanes *earlier = ULM_BUFFER(ulm_lanes, n), *ahead = ULM_BUFFER(ulm_lanes, n);
    for (int i = ROUNDS - 1; i >= 0; i--) {
        const round_rule rule = rule_of(p, i, log_peak);
        const ulm_per_lane by_threshold = unshrink(records[i].stepped, rule.threshold, n, blame);
        const ulm_per_lane by_step = ulm_lanes_dot(blame, records[i].slope, n);
        ulm_model_normal(p->model, blame, ahead);
        ulm_lanes_add(blame, ulm_in_all_lanes(-rule.step), ahead, n, ahead);
        const ulm_per_lane with_last = ulm_lanes_dot(ahead, records[i - 1].x, n),
                           with_older = ulm_lanes_dot(ahead, records[i - 2].x, n);
        ULM_EACH_LANE (l) {
            const double by[KINDS] = {rule.step * by_step.lane[l] + by_threshold.lane[l],
                                      (with_last.lane[l] - with_older.lane[l]) / 3,
                                      by_threshold.lane[l],
                                      by_threshold.lane[l] * log_peak.lane[l] / 3};
            for (int kind = 0; kind < KINDS; kind++)
                gradients[parameter_at(kind, i)] += (float)(pace * by[kind]);
        }
        ulm_lanes_add(earlier, ulm_in_all_lanes(1 + rule.momentum), ahead, n, blame);
        ulm_lanes_add(memset(earlier, 0, n * sizeof *earlier), ulm_in_all_lanes(-rule.momentum),
                      ahead, n, earlier);
    }
}

double ulm_unrolled_loss(const ulm_problem *p, const ulm_lanes *truth, float *gradients) {
    const size_t n = p->model->voxels;
    const ulm_per_lane log_peak = log_peak_of(p);
    g_autofree ulm_lanes *memory = ULM_BUFFER(ulm_lanes, (3 * ROUNDS + 2) * n);
    ulm_lanes *zeros = memory, *blame = memory + n;
    record all[2 + ROUNDS] = {{.x = zeros}, {.x = zeros}}, *records = all + 2;
    for (int i = 0; i < ROUNDS; i++) {
        ulm_lanes *own = memory + (2 + 3 * (size_t)i) * n;
        records[i] = (record){own, own + n, own + 2 * n};
        take_round(p, rule_of(p, i, log_peak), records[i - 1].x, records[i - 2].x, records[i]);
    }
    ulm_lanes_add(records[ROUNDS - 1].x, ulm_in_all_lanes(-1), truth, n, blame);
    const ulm_per_lane errors = ulm_lanes_dot(blame, blame, n),
                       energies = ulm_lanes_dot(truth, truth, n);
    ulm_per_lane scale;
    double loss = 0;
    ULM_EACH_LANE (l) {
        loss += logf((errors.lane[l] + 1) / (energies.lane[l] + 1)) / ULM_LANE_FRAMES;
        scale.lane[l] = 2 / (errors.lane[l] + 1) / ULM_LANE_FRAMES;
    }
    ulm_lanes_add(zeros, scale, blame, n, blame);
    go_back(p, records, blame, gradients);
    return loss;
}
