#include "localize/group.h"

#include "base/numeric.h"

#include <string.h>

/* Each bubble's unknowns: the real and imaginary amplitude, then x, y and z. */
enum { UNKNOWNS = 5, MOST = UNKNOWNS * ULM_LARGEST_GROUP, MOST_STEPS = 12 };

/* Keeps two bubbles from merging into huge, opposite amplitudes. More would reward splitting one.
 */
static const double ridge = 0.003;

/* The cost, half its negative gradient, and half its Gauss-Newton Hessian (the lower triangle). */
typedef struct {
    double cost, descent[MOST], matrix[MOST * MOST];
} linearized;

typedef struct {
    const ulm_frame *frame;
    const ulm_kernels *kernels;
    const ulm_group *subtracted;
} problem;

static void psf_between(const problem *p, const double at[3], const ulm_echo *source,
                        ulm_local_shape *shape) {
    const double *from = source->spot.at;
    ulm_canvas_sample(p->kernels, &p->frame->calibration->psf.canvas, source->psf->table,
                      (double[]){at[0] - from[0], at[1] - from[1], at[2] - from[2]}, shape);
}

/* `local` is a value and its three slopes. */
static void add_scaled(double complex local[4], double complex scale,
                       const ulm_local_shape *shape) {
    local[0] += scale * shape->value;
    ULM_EACH_AXIS (k)
        local[1 + k] += scale * shape->slope[k];
}

/* The inner products of bubble i's five changes with bubble j's, given h at p_i - p_j. */
static void couple(const ulm_group *group, int i, int j, const ulm_local_shape *h,
                   linearized *out) {
    const int n = UNKNOWNS * group->count;
    const double complex left = conj(group->echoes[i].spot.amplitude);
    const double complex right = group->echoes[j].spot.amplitude;
    double *block = out->matrix + UNKNOWNS * (i * n + j);
    block[0] = block[n + 1] = crealf(h->value);
    block[n] = cimagf(h->value);
    block[1] = -cimagf(h->value);
    ULM_EACH_AXIS (k) {
        const double complex moved_j = -right * h->slope[k], moved_i = left * h->slope[k];
        block[2 + k] = creal(moved_j);
        block[n + 2 + k] = cimag(moved_j);
        block[(2 + k) * n] = creal(moved_i);
        block[(2 + k) * n + 1] = -cimag(moved_i);
        ULM_EACH_AXIS (l)
            block[(2 + k) * n + 2 + l] = -creal(left * right * h->curvature[k][l]);
    }
}

static void linearize(const problem *p, const ulm_group *group, linearized *out) {
    const int n = UNKNOWNS * group->count;
    double complex data[ULM_LARGEST_GROUP][4] = {0}, model[ULM_LARGEST_GROUP][4] = {0};
    ulm_local_shape h;
    for (int i = 0; i < group->count; i++) {
        const ulm_echo *echo = &group->echoes[i];
        ulm_canvas_sample(p->kernels, &p->frame->sites->canvas, p->frame->volume, echo->spot.at,
                          &h);
        add_scaled(data[i], 1, &h);
        for (int j = 0; j < p->subtracted->count; j++) {
            psf_between(p, echo->spot.at, &p->subtracted->echoes[j], &h);
            add_scaled(data[i], p->subtracted->echoes[j].spot.amplitude, &h);
        }
        add_scaled(model[i], echo->spot.amplitude, &echo->psf->centre);
        couple(group, i, i, &echo->psf->centre, out);
        for (int j = 0; j < i; j++) {
            psf_between(p, echo->spot.at, &group->echoes[j], &h);
            couple(group, i, j, &h, out);
            add_scaled(model[i], group->echoes[j].spot.amplitude, &h);
            h.value = conjf(h.value); /* now at p_j - p_i */
            ULM_EACH_AXIS (k)
                h.slope[k] = -conjf(h.slope[k]);
            add_scaled(model[j], echo->spot.amplitude, &h);
        }
    }
    double brightest = 0;
    for (int i = 0; i < group->count; i++)
        brightest = fmax(brightest, ulm_power((float complex)data[i][0]));
    out->cost = 0;
    for (int i = 0; i < group->count; i++) {
        const double complex c = group->echoes[i].spot.amplitude;
        const double complex unexplained = data[i][0] - model[i][0] - ridge * c;
        const int first = UNKNOWNS * i;
        out->cost -= creal(conj(c) * (data[i][0] + unexplained));
        /* A learned PSF is not quite positive definite, so far out the cost may fall for ever. */
        if (ulm_power(group->echoes[i].spot.amplitude) > 6 * brightest)
            out->cost = INFINITY;
        out->descent[first] = creal(unexplained);
        out->descent[first + 1] = cimag(unexplained);
        for (int u = first; u < first + UNKNOWNS; u++)
            out->matrix[u * n + u] += ridge;
        ULM_EACH_AXIS (k) {
            const int u = first + 2 + k;
            out->descent[u] = creal(conj(c) * (data[i][1 + k] - model[i][1 + k]));
            if (ulm_is_flat(&p->frame->calibration->imaging, k))
                out->matrix[u * n + u] = 1e30;
        }
    }
}

static bool factor(const linearized *at, int n, double damping, double *matrix) {
    memcpy(matrix, at->matrix, (size_t)(n * n) * sizeof *matrix);
    for (int u = 0; u < n; u++)
        matrix[u * n + u] *= 1 + damping;
    return ulm_cholesky(n, matrix);
}

static void move(const ulm_frame *frame, const double *step, ulm_group *group) {
    const ulm_box box = frame->sites->canvas.box;
    for (int i = 0; i < group->count; i++, step += UNKNOWNS) {
        ulm_spot *spot = &group->echoes[i].spot;
        spot->amplitude += (float complex)(step[0] + I * step[1]);
        ULM_EACH_AXIS (k) {
            const double most = 0.7 * frame->calibration->optics.width[k];
            const double at = spot->at[k] + CLAMP(step[2 + k], -most, most);
            spot->at[k] = CLAMP(at, box.low[k], box.low[k] + box.size[k] - 1);
        }
    }
}

/* Levenberg-Marquardt. */
double ulm_group_fit(const ulm_frame *frame, const ulm_group *subtracted, ulm_group *group) {
    if (group->count <= 0)
        return 0;
    const problem p = {frame, ulm_best_kernels(), subtracted};
    const int n = UNKNOWNS * group->count;
    linearized both[2], *now = &both[0], *next = &both[1];
    double matrix[MOST * MOST], step[MOST] = {0}, damping = 1e-3;
    linearize(&p, group, now);
    for (int steps = 0; steps < MOST_STEPS; steps++) {
        if (!factor(now, n, damping, matrix)) {
            damping *= 10;
            continue;
        }
        memcpy(step, now->descent, (size_t)n * sizeof *step);
        ulm_cholesky_solve(n, matrix, step);
        double expected_gain = 0;
        for (int u = 0; u < n; u++)
            expected_gain += step[u] * now->descent[u];
        if (expected_gain < 0.02) { /* far less than the noise decides */
            move(frame, step, group);
            break;
        }
        ulm_group tried = *group;
        move(frame, step, &tried);
        linearize(&p, &tried, next);
        const bool better = next->cost < now->cost;
        damping = better ? damping / 4 : fmax(damping * 8, 0.05);
        if (better) {
            *group = tried;
            next = now;
            now = &both[now == both];
        }
    }
    const bool known = factor(now, n, 1e-3, matrix);
    for (int i = 0; i < group->count; i++)
        ULM_EACH_AXIS (k)
            group->echoes[i].spot.error[k] =
                known ? sqrt(ulm_cholesky_variance(n, matrix, UNKNOWNS * i + 2 + k) / 2)
                      : frame->calibration->optics.width[k];
    return now->cost;
}
