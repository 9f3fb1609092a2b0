/* Penalized least squares. Across the path, the penalty is on the change of its bend; along it, on
 * the change of its acceleration. So a steady speed round a steady bend costs next to nothing, and
 * corners are not cut. */
#include "track/spline.h"

#include "base/geometry.h"

/* A penalty spans four knots, whose unknowns are consecutive. */
enum { SPAN = 12 };

/* A row of the banded matrix: its diagonal, then the entries to the right. */
typedef struct {
    double band[SPAN];
} row;

typedef struct {
    double tangent[3]; /* shorter than 1 where the bubble hardly moves */
    double bend;       /* the acceleration across the path, squared */
} heading;

static const double second[4] = {1, -2, 1, 0}, third[4] = {-1, 3, -3, 1};

static heading heading_at(const ulm_knot *middle) {
    double velocity[3], acceleration[3];
    ULM_EACH_AXIS (k) {
        velocity[k] = (middle[1].smooth[k] - middle[-1].smooth[k]) / 2;
        acceleration[k] = middle[1].smooth[k] - 2 * middle->smooth[k] + middle[-1].smooth[k];
    }
    heading h;
    const double scale = 1 / sqrt(ulm_dot(velocity, velocity) + ulm_square(0.002));
    ULM_EACH_AXIS (k)
        h.tangent[k] = velocity[k] * scale;
    h.bend =
        fmax(ulm_dot(acceleration, acceleration) - ulm_square(ulm_dot(acceleration, h.tangent)), 0);
    return h;
}

/* Adds weight (terms . unknowns)^2. */
static void add_square(row *matrix, const double terms[2 * SPAN], double weight) {
    for (size_t j = 0; j < SPAN; j++) {
        const double factor = weight * terms[j];
        for (size_t i = 0; i < SPAN; i++)
            matrix[j].band[i] += factor * terms[j + i];
    }
}

/* Adds `across` times a difference's square across the tangent, and `along` times that along it. */
static void add_difference(row *matrix, const double stencil[4], const double tangent[3],
                           double across, double along) {
    double terms[2 * SPAN] = {0};
    for (size_t a = 0; a < 4; a++)
        ULM_EACH_AXIS (k) {
            terms[3 * a + (size_t)k] = stencil[a] * tangent[k];
            for (size_t b = a; b < 4; b++)
                matrix[3 * a + (size_t)k].band[3 * (b - a)] += across * stencil[a] * stencil[b];
        }
    add_square(matrix, terms, along - across);
}

/* The log determinant of a chain of accelerations, a link at a time. */
typedef struct {
    double pivot, link, log_determinant;
} chain;

static void add_link(chain *c, double own, double link) {
    c->pivot = own + c->link + link - (c->link > 0 ? c->link * c->link / c->pivot : 0);
    c->link = link;
    c->log_determinant += log(c->pivot);
}

/* Returns the penalty's log determinant. */
static double penalize(const ulm_knot *knots, size_t count, ulm_horizon horizon, row *matrix) {
    /* Accelerations themselves cost a little too, which steadies the ends. */
    const double least = 1e-9; /* that fills gaps */
    const double bend = 0.013 * pow(horizon.across, 4) + least, jerk = pow(horizon.across, 6);
    const double push = 0.15 * pow(horizon.along, 4) + least, surge = pow(horizon.along, 6);
    g_autofree heading *headings = g_new(heading, count);
    double usual_bend = 1e-12;
    for (size_t i = 0; i + 2 < count; i++) {
        headings[i] = heading_at(&knots[i + 1]);
        usual_bend += headings[i].bend / (double)(count - 2);
    }
    chain across = {0}, along = {0};
    for (size_t i = 0; i + 2 < count; i++, matrix += 3) {
        /* A tight bend is also a short one. */
        const double stiffness = 2 / (1 + (headings[i].bend + 1e-12) / usual_bend);
        const bool last = i + 3 == count;
        add_difference(matrix, second, headings[i].tangent, stiffness * bend, push);
        add_link(&across, stiffness * bend, last ? 0 : stiffness * jerk);
        add_link(&along, push, last ? 0 : surge);
        if (last)
            break;
        double middle[3], terms[2 * SPAN] = {0};
        ULM_EACH_AXIS (k) {
            middle[k] = (headings[i].tangent[k] + headings[i + 1].tangent[k]) / 2;
            for (size_t a = 0; a < 3; a++) {
                terms[3 * a + (size_t)k] -= second[a] * headings[i].tangent[k];
                terms[3 * a + 3 + (size_t)k] += second[a] * headings[i + 1].tangent[k];
            }
        }
        const double length = ulm_length(middle),
                     full = ulm_length(headings[i].tangent) / (length + 1e-30);
        ULM_EACH_AXIS (k)
            middle[k] *= full;
        add_difference(matrix, third, middle, stiffness * jerk, 0);
        add_square(matrix, terms, surge);
    }
    return 2 * across.log_determinant + along.log_determinant;
}

/* By L D L', in place; both arrays have SPAN zeros after `count`. Returns the log determinant. */
static double solve(row *matrix, double *side, size_t count) {
    double product = 1, log_determinant = 0;
    for (size_t i = 0; i < count; i++) {
        double terms[2 * SPAN] = {0};
        memcpy(terms, matrix[i].band + 1, (SPAN - 1) * sizeof *terms);
        const double pivot = fmax(matrix[i].band[0], 1e-12), inverse = 1 / pivot;
        add_square(matrix + i + 1, terms, -inverse);
        for (size_t j = 1; j < SPAN; j++) {
            matrix[i].band[j] *= inverse;
            side[i + j] -= matrix[i].band[j] * side[i];
        }
        side[i] *= inverse;
        product *= pivot;
        if (i % 8 == 7 || i + 1 == count) {
            log_determinant += log(product);
            product = 1;
        }
    }
    for (size_t i = count; i-- > 0;)
        for (size_t j = SPAN - 1; j > 0; j--)
            side[i] -= matrix[i].band[j] * side[i + j];
    return log_determinant;
}

double ulm_fit_spline(ulm_knot *knots, size_t count, ulm_horizon horizon) {
    g_autofree row *matrix = g_new0(row, 3 * count + SPAN);
    g_autofree double *side = g_new0(double, 3 * count + SPAN);
    const double longest = 40; /* beyond which rounding spoils the solution */
    horizon = (ulm_horizon){fmin(horizon.across, longest), fmin(horizon.along, longest)};
    const double alike = 2; /* errors persist a little, so a point tells half as much */
    const double *start = knots[0].measured;
    double mean_weight = 0, cost = -penalize(knots, count, horizon, matrix);
    for (size_t i = 0; i < count; i++)
        mean_weight += (knots[i].weight[0] + knots[i].weight[1] + knots[i].weight[2]) / 3;
    mean_weight /= (double)count;
    for (size_t i = 0; i < count; i++)
        ULM_EACH_AXIS (k) {
            const double weight = knots[i].weight[k] / mean_weight;
            matrix[3 * i + (size_t)k].band[0] += weight;
            side[3 * i + (size_t)k] = weight * (knots[i].measured[k] - start[k]);
        }
    cost += solve(matrix, side, 3 * count);
    for (size_t i = 0; i < count; i++)
        ULM_EACH_AXIS (k) {
            const double measured = knots[i].measured[k] - start[k],
                         fitted = side[3 * i + (size_t)k];
            knots[i].smooth[k] = start[k] + fitted;
            cost += knots[i].weight[k] * measured * (measured - fitted) / alike;
        }
    return cost;
}

double ulm_frames_per_wavelength(const ulm_knot *knots, size_t count) {
    const size_t stride = MIN(count - 1, 4);
    double travelled = 0, frames = 0;
    for (size_t i = stride; i < count; i += stride) {
        travelled += ulm_distance(knots[i].smooth, knots[i - stride].smooth);
        frames += (double)stride;
    }
    return 1 / fmax(travelled / frames, 0.1);
}
