#include "restore/solvers.h"

#include "restore/denoiser.h"

#include <string.h>

/* Differences to the next voxel along an axis, with the carrier's turn over that step taken out. */
typedef struct {
    size_t stride;
    int size;
    double complex turn;
} difference;

static difference difference_along(const ulm_echo_model *m, int axis) {
    const ulm_beamform_job *job = &m->das->job;
    const double cycles =
        axis == ULM_Z ? 2 * job->grid.step_m[axis] / ulm_wavelength(job->acquisition) : 0;
    return (difference){ulm_box_index(m->box, axis == 0, axis == 1, axis == 2), m->box.size[axis],
                        ulm_turn(-cycles)};
}

static bool has_next(difference d, size_t voxel) {
    return voxel / d.stride % (size_t)d.size + 1 < (size_t)d.size;
}

static ulm_lanes difference_at(difference d, const ulm_lanes *x, size_t voxel) {
    ulm_lanes out;
    ULM_EACH_LANE (l)
        out.frame[l] = (float complex)d.turn * x[voxel + d.stride].frame[l] - x[voxel].frame[l];
    return out;
}

static void add_adjoint(difference d, float weight, const ulm_lanes *value, size_t voxel,
                        ulm_lanes *out) {
    ULM_EACH_LANE (l) {
        out[voxel].frame[l] -= weight * value->frame[l];
        out[voxel + d.stride].frame[l] += weight * conjf((float complex)d.turn) * value->frame[l];
    }
}

static void apply(const ulm_system *s, const ulm_lanes *x, ulm_lanes *out) {
    ulm_model_normal(s->model, x, out);
    ulm_lanes_add(out, ulm_in_all_lanes(s->ridge), x, s->model->voxels, out);
    for (int k = 0; k < 3 && s->roughness > 0; k++) {
        const difference d = difference_along(s->model, k);
        for (size_t v = 0; v < s->model->voxels; v++)
            if (has_next(d, v))
                add_adjoint(d, (float)s->roughness, (ulm_lanes[]){difference_at(d, x, v)}, v, out);
    }
}

static ulm_per_lane ratio(ulm_per_lane a, ulm_per_lane b, float sign) {
    ULM_EACH_LANE (l)
        a.lane[l] = b.lane[l] > 0 ? sign * a.lane[l] / b.lane[l] : 0;
    return a;
}

void ulm_conjugate_gradients(const ulm_system *system, int iterations, ulm_lanes *x,
                             ulm_lanes *residual) {
    const size_t n = system->model->voxels;
    g_autofree ulm_lanes *direction = ULM_BUFFER(ulm_lanes, n), *product = ULM_BUFFER(ulm_lanes, n);
    ulm_per_lane before = {0};
    for (int i = 0; i < iterations; i++) {
        const ulm_per_lane left = ulm_lanes_dot(residual, residual, n);
        ulm_lanes_add(residual, ratio(left, before, 1), direction, n, direction);
        apply(system, direction, product);
        const ulm_per_lane curvature = ulm_lanes_dot(direction, product, n);
        ulm_lanes_add(x, ratio(left, curvature, 1), direction, n, x);
        ulm_lanes_add(residual, ratio(left, curvature, -1), product, n, residual);
        before = left;
    }
}

void ulm_misfit(const ulm_problem *p, const ulm_lanes *x, ulm_lanes *out) {
    ulm_model_normal(p->model, x, out);
    ulm_lanes_add(p->b, ulm_in_all_lanes(-1), out, p->model->voxels, out);
}

static ulm_lanes *copy_of(const ulm_lanes *image, size_t count) {
    return memcpy(ULM_BUFFER(ulm_lanes, count), image, count * sizeof *image);
}

void ulm_solve_tikhonov(const ulm_problem *p, ulm_lanes *x) {
    g_autofree ulm_lanes *residual = copy_of(p->b, p->model->voxels);
    ulm_conjugate_gradients(&(ulm_system){p->model, p->ridge}, p->iterations, x, residual);
}

/* Beck and Teboulle 2009. */
void ulm_solve_fista(const ulm_problem *p, ulm_lanes *x) {
    const size_t n = p->model->voxels;
    const double step = 1 / p->model->largest;
    g_autofree ulm_lanes *ahead = ULM_BUFFER(ulm_lanes, n), *next = ULM_BUFFER(ulm_lanes, n);
    for (int i = 0; i < p->iterations; i++) {
        ulm_misfit(p, ahead, next);
        ulm_lanes_add(ahead, ulm_in_all_lanes(step), next, n, next);
        ulm_lanes_shrink(next, ulm_in_all_lanes(step * ULM_L1_WEIGHT), n);
        ulm_lanes_add(next, ulm_in_all_lanes(-1), x, n, ahead);
        ulm_lanes_add(next, ulm_in_all_lanes(i / (i + 3.0)), ahead, n, ahead);
        memcpy(x, next, n * sizeof *x);
    }
}

/* One round of ADMM's other two updates at a voxel. With w = Dx + u it keeps u = w - z, and the
 * pull z - u, whose change it adds to the residual. */
static void update_edges(const difference d[3], float penalty, const ulm_lanes *x, size_t v,
                         ulm_lanes state[2][3], ulm_lanes *residual) {
    const float threshold = 0.5F / penalty;
    float squares[ULM_LANE_FRAMES] = {0};
    ulm_lanes w[3];
    ULM_EACH_AXIS (k) {
        w[k] = has_next(d[k], v) ? difference_at(d[k], x, v) : (ulm_lanes){0};
        ULM_EACH_LANE (l)
            squares[l] += ulm_power(w[k].frame[l] += state[0][k].frame[l]);
    }
    ULM_EACH_AXIS (k) {
        ulm_lanes change;
        ULM_EACH_LANE (l) {
            const float kept = fmaxf(1 - threshold / sqrtf(squares[l] + 1e-30F), 0);
            state[0][k].frame[l] = (1 - kept) * w[k].frame[l];
            change.frame[l] = (2 * kept - 1) * w[k].frame[l] - state[1][k].frame[l];
            state[1][k].frame[l] += change.frame[l];
        }
        if (has_next(d[k], v))
            add_adjoint(d[k], penalty, &change, v, residual);
    }
}

void ulm_solve_tv(const ulm_problem *p, ulm_lanes *x) {
    const size_t n = p->model->voxels;
    const ulm_system system = {p->model, 0, p->ridge};
    const difference d[3] = {difference_along(p->model, 0), difference_along(p->model, 1),
                             difference_along(p->model, 2)};
    g_autofree ulm_lanes *residual = copy_of(p->b, n);
    g_autofree ulm_lanes(*state)[2][3] = ulm_buffer(n, sizeof *state);
    for (int i = 0; i < p->iterations; i++) {
        ulm_conjugate_gradients(&system, 5, x, residual);
        for (size_t v = 0; v < n; v++)
            update_edges(d, (float)system.roughness, x, v, state[v], residual);
    }
}

/* Half-quadratic splitting, with the denoiser for the prior and its noise falling (Zhang et al.
 * 2021). */
void ulm_solve_pnp(const ulm_problem *p, ulm_lanes *x) {
    const size_t n = p->model->voxels;
    const double lowest = 1 / sqrt(p->model->largest);
    const ulm_per_lane peak = ulm_lanes_peak(p->b, n);
    g_autofree ulm_lanes *residual = ULM_BUFFER(ulm_lanes, n);
    for (int i = 0; i < p->iterations; i++) {
        ulm_per_lane noise;
        ULM_EACH_LANE (l)
            noise.lane[l] =
                (float)(lowest * pow(1 + peak.lane[l] * lowest, 1 - (i + 1.0) / p->iterations));
        ulm_misfit(p, x, residual);
        ulm_conjugate_gradients(&(ulm_system){p->model, p->ridge}, 4, x, residual);
        ulm_denoise_images(p->parameters, p->model->box, noise, x);
    }
}
