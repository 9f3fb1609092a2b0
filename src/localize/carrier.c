#include "localize/carrier.h"

#include "base/numeric.h"

enum { DEGREE = 4, TERMS = ULM_CARRIER_TERMS, FRAMES_MEASURED = 16 };

static const unsigned char exponents[TERMS][3] = {
    {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {2, 0, 0}, {0, 2, 0}, {0, 0, 2}, {1, 1, 0},
    {1, 0, 1}, {0, 1, 1}, {3, 0, 0}, {0, 3, 0}, {0, 0, 3}, {2, 1, 0}, {2, 0, 1},
    {1, 2, 0}, {0, 2, 1}, {1, 0, 2}, {0, 1, 2}, {1, 1, 1}, {4, 0, 0}, {0, 4, 0},
    {0, 0, 4}, {3, 1, 0}, {3, 0, 1}, {1, 3, 0}, {0, 3, 1}, {1, 0, 3}, {0, 1, 3},
    {2, 2, 0}, {2, 0, 2}, {0, 2, 2}, {2, 1, 1}, {1, 2, 1}, {1, 1, 2}};

/* Neighbour-to-neighbour products in one cell, along one axis. Bubbles and noise both count: they
 * have passed through the same aperture. */
typedef struct {
    double complex product;
    double power;
} correlation;

/* The grid runs from -1 to 1. */
static double centred(int size, double at) {
    return (2 * at + 1) / size - 1;
}

static double raised(double base, int exponent) {
    double result = 1;
    while (exponent-- > 0)
        result *= base;
    return result;
}

static void correlate(const ulm_volumes *block, const float complex *frame, ulm_box cell, int axis,
                      correlation *sum) {
    ulm_box has_next = block->box;
    has_next.size[axis]--;
    const ulm_box part = ulm_box_overlap(cell, has_next);
    const int *low = block->box.low;
    const size_t next =
        ulm_box_index(block->box, low[0] + (axis == 0), low[1] + (axis == 1), low[2] + (axis == 2));
    ULM_EACH_ROW (part, y, z) {
        const float complex *row = frame + ulm_box_index(block->box, part.low[ULM_X], y, z);
        for (size_t i = 0; i < (size_t)part.size[ULM_X]; i++) {
            const double complex here = row[i], ahead = row[i + next];
            sum->product += ahead * conj(here);
            sum->power += creal(here * conj(here) + ahead * conj(ahead)) / 2;
        }
    }
}

/* How much each term changes from one voxel to the next. */
static void term_slopes(const int size[3], const double at[3], int axis, double slopes[TERMS]) {
    for (int t = 0; t < TERMS; t++) {
        slopes[t] = exponents[t][axis] * 2.0 / size[axis];
        ULM_EACH_AXIS (k)
            slopes[t] *= raised(at[k], exponents[t][k] - (k == axis));
    }
}

/* One least-squares correction from the cells within `radius` of the centre. Angles are taken
 * relative to the fit so far, so that growing the radius unwraps them. */
static void refine(ulm_carrier *carrier, const ulm_cells *cells, const correlation *sums,
                   double radius, int terms) {
    double normal[TERMS * TERMS] = {0}, step[TERMS] = {0};
    for (size_t i = 0; i < 3 * cells->count; i++) {
        const ulm_box box = ulm_cell_box(cells, i / 3);
        double at[3], slopes[TERMS], expected = 0;
        bool inside = sums[i].power > 0;
        ULM_EACH_AXIS (k) {
            at[k] = centred(cells->grid_size[k], box.low[k] + (box.size[k] - 1) / 2.0);
            inside &= fabs(at[k]) <= radius + 1.0 / cells->along[k];
        }
        if (!inside)
            continue;
        term_slopes(cells->grid_size, at, (int)(i % 3), slopes);
        for (int t = 0; t < TERMS; t++)
            expected += slopes[t] * carrier->radians[t];
        const double miss = carg(sums[i].product * cexp(-I * expected));
        const double weight = ulm_square(cabs(sums[i].product) / sums[i].power);
        for (int t = 0; t < terms; t++) {
            step[t] += weight * slopes[t] * miss;
            for (int u = 0; u <= t; u++)
                normal[t * terms + u] += weight * slopes[t] * slopes[u];
        }
    }
    for (int t = 0; t < terms; t++) /* few cells, or a flat grid, leave terms undecided */
        normal[t * terms + t] = normal[t * terms + t] * (t < 3 ? 1 : 1.001) + 1e-9;
    if (!ulm_cholesky(terms, normal))
        return;
    ulm_cholesky_solve(terms, normal, step);
    for (int t = 0; t < terms; t++)
        carrier->radians[t] += step[t];
}

ulm_carrier ulm_carrier_measure(const ulm_field *field, const ulm_imaging *imaging) {
    const ulm_cells cells = ulm_cells_of(imaging, (double[]){4, 4, 4}, 16);
    const size_t frames = MIN(FRAMES_MEASURED, field->frames);
    g_autofree correlation *sums = g_new0(correlation, 3 * cells.count);
    for (const ulm_volumes *block = field->held; block < field->held + field->n_held; block++)
        for (size_t f = 0; f < frames; f++)
            for (size_t i = 0; i < 3 * cells.count; i++)
                correlate(block, ulm_volume(block, ulm_spread_frame(field, f, frames), 0),
                          ulm_cell_box(&cells, i / 3), (int)(i % 3), &sums[i]);
    ulm_sum(field->comm, (double *)sums, 3 * cells.count * sizeof *sums / sizeof(double));

    /* Start from the mean along z, which may be anywhere on the circle. */
    ulm_carrier carrier = {0};
    double complex along_z = 0;
    for (size_t i = ULM_Z; i < 3 * cells.count; i += 3)
        along_z += sums[i].power > 0 ? sums[i].product / sums[i].power : 0;
    carrier.radians[ULM_Z] = carg(along_z) * imaging->grid.size[ULM_Z] / 2;
    refine(&carrier, &cells, sums, 0.3, 9);
    refine(&carrier, &cells, sums, 0.6, 9);
    refine(&carrier, &cells, sums, 1, 9);
    refine(&carrier, &cells, sums, 1, TERMS);
    return carrier;
}

void ulm_carrier_undo_row(const ulm_carrier *carrier, const ulm_grid *grid, int x, int y, int z,
                          int count, const float *scale, float complex *gain) {
    double in_x[DEGREE + 1] = {0};
    for (int t = 0; t < TERMS; t++)
        in_x[exponents[t][ULM_X]] += carrier->radians[t] *
                                     raised(centred(grid->size[ULM_Y], y), exponents[t][ULM_Y]) *
                                     raised(centred(grid->size[ULM_Z], z), exponents[t][ULM_Z]);
    for (int i = 0; i < count; i++) {
        double phase = 0;
        for (int power = DEGREE; power >= 0; power--)
            phase = phase * centred(grid->size[ULM_X], x + i) + in_x[power];
        gain[i] = scale[i] * (cosf((float)phase) - I * sinf((float)phase));
    }
}
