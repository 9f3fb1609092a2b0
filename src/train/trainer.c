#include "train/trainer.h"

#include "localize/detector.h"
#include "restore/denoiser.h"
#include "sweep/learned.h"
#include "sweep/lessons.h"
#include "train/reflectivity.h"

#include <string.h>

#define AT(name, kind) .key = #name, .offset = offsetof(ulm_training, name), .type = (kind)

static ulm_tally learn_bubbles(const ulm_measured *measured, ulm_random *random,
                               const float *parameters, float *gradients) {
    g_auto(ulm_clip) clip = ulm_random_clip(measured, random);
    return ulm_clip_loss(&clip, parameters, gradients);
}

static ulm_tally learn_reflectivity(const ulm_measured *measured, ulm_random *random,
                                    const float *parameters, float *gradients) {
    (void)measured;
    return (ulm_tally){ulm_restorer_loss(random, parameters, gradients)};
}

static const char *const models[] = {"detector", "sweep", "restorer", NULL};
static const ulm_course courses[] = {
    {&ulm_detector_model, 15000, "localize.weights", learn_bubbles},
    {&ulm_sweep_model, 6000, "path.weights"},
    {&ulm_restorer_model, 3000, "restore.weights", learn_reflectivity}};

const ulm_course *ulm_course_of(const ulm_training *training) {
    return &courses[training->model];
}

static const ulm_param params[] = {
    {AT(model, ULM_CHOICE), .preset = "detector", .choices = models,
     .help = "The detector of bubbles, the estimator of `sweep`, or the denoiser and unrolled "
             "solver of `restore`."},
    {AT(sweeps, ULM_PATHS), .preset = "auto",
     .help = "Configurations of sweeps with known poses, to fine-tune that estimator on."},
    {AT(steps, ULM_INTEGER), .preset = "auto", .min = 1, .max = 1e8,
     .help = "By default 15,000 from random weights (6000 for `sweep`, 3000 for `restorer`), and "
             "1500 from trained "
             "ones."},
    {AT(clips_per_step, ULM_INTEGER), .preset = "4", .min = 1, .max = 1024,
     .help = "Simulated examples in each step. More ranks than this would idle."},
    {AT(learning_rate, ULM_NUMBERS), .preset = "auto", .min = 1e-7, .max = 0.1,
     .help = "At its peak; by default 0.002 from random weights, and 0.0005 from trained ones."},
    {AT(start, ULM_PATHS), .preset = "auto", .one_file = true,
     .help = "Weights to go on from; by default random ones, or with `--from` the built-in ones."},
    {AT(seed, ULM_INTEGER), .preset = "1", .min = 0, .max = INT_MAX,
     .help = "The same seed gives the same weights, on any number of ranks."},
};

const ulm_param_table ulm_training_table = {params, G_N_ELEMENTS(params), sizeof(ulm_training)};

/* Adds whole multiples of a quantum, whose sum is exact in any order. A clip with a wild gradient
 * is scaled down first. */
static void add_exactly(const float *gradients, size_t count, double *sums) {
    const double longest = 1500, quanta = 0x1p24, rounder = 0x1.8p52;
    float squares[16] = {0};
    for (size_t i = 0; i < count; i += 16) /* every layer has a multiple of 16 */
        for (size_t lane = 0; lane < 16; lane++)
            squares[lane] += gradients[i + lane] * gradients[i + lane];
    double length = 0;
    for (size_t lane = 0; lane < 16; lane++)
        length += squares[lane];
    if (!isfinite(length))
        return;
    const double scale = quanta * longest / fmax(sqrt(length), longest);
    for (size_t i = 0; i < count; i++)
        sums[i] += (gradients[i] * scale + rounder) - rounder;
}

/* A short rise, then a straight fall to nothing. */
static double rate_at(const ulm_training *training, double step) {
    const double rise = fmin(200, 0.1 * training->steps);
    return training->learning_rate * fmin((step + 1) / (rise + 1), 1) *
           fmin(1.5 * (1 - step / training->steps), 1);
}

static void adam(const double *sums, double rate, ulm_weights *w) {
    const float fast = 0.9F, slow = 0.99F, decay = 0.01F;
    const float unbias = (float)(sqrt(1 - pow(slow, w->steps + 1)) / (1 - pow(fast, w->steps + 1)));
    float *mean = w->moments, *square = w->moments + w->count, *parameters = w->parameters;
    for (size_t i = 0, count = w->count; i < count; i++) {
        const float gradient =
            (float)sums[i] + 1e-3F; /* keeps idle moments from turning subnormal */
        mean[i] += (1 - fast) * (gradient - mean[i]);
        square[i] += (1 - slow) * (gradient * gradient - square[i]);
        parameters[i] -=
            (float)rate * (unbias * mean[i] / (sqrtf(square[i]) + 1e3F) + decay * parameters[i]);
    }
    w->steps++;
}

ulm_tally ulm_train_step(MPI_Comm comm, const ulm_training *training, const ulm_measured *measured,
                         ulm_weights *weights) {
    const size_t count = weights->count, clips = (size_t)training->clips_per_step;
    g_autofree double *sums = g_new0(double, count);
    g_autofree float *gradients = g_new(float, count);
    ulm_tally all = {0};
    for (size_t c = (size_t)ulm_rank(comm); c < clips; c += (size_t)ulm_ranks(comm)) {
        ulm_random random =
            ulm_random_stream((uint64_t)training->seed, 1 + (uint64_t)weights->steps * clips + c);
        memset(gradients, 0, count * sizeof *gradients);
        const ulm_tally one =
            training->lessons
                ? (ulm_tally){ulm_lessons_loss(training->lessons, &random, weights->parameters,
                                               gradients)}
                : ulm_course_of(training)->learn(measured, &random, weights->parameters, gradients);
        add_exactly(gradients, count, sums);
        all = (ulm_tally){all.loss + one.loss, all.bubbles + one.bubbles, all.sites + one.sites,
                          all.kept + one.kept};
    }
    ulm_sum(comm, sums, count);
    ulm_sum(comm, (double *)&all, sizeof all / sizeof(double));
    adam(sums, rate_at(training, weights->steps), weights);
    return all;
}
