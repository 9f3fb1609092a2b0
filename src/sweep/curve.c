#include "sweep/curve.h"

#include "base/points.h"

ulm_expectation ulm_curve_expect(const ulm_curve_row *row, double gap_m, double tilt) {
    const double along = (gap_m + row->pivot_m * tilt) / row->width_m;
    const double rocking = row->rocking_m / row->width_m;
    const double square = along * along + ulm_square(rocking * tilt) + 1e-8;
    const double loss = powf((float)square, (float)row->exponent / 2),
                 likeness = expf((float)-loss);
    const double slope = -likeness * row->exponent * loss / square;
    return (ulm_expectation){likeness, slope * along / row->width_m,
                             slope *
                                 (along * row->pivot_m / row->width_m + rocking * rocking * tilt)};
}

static double gap_of(const ulm_speckle_patch *patch, const ulm_affine *between) {
    return ulm_dot(between->rows[ULM_Y], patch->at_m) + between->rows[ULM_Y][3];
}

ulm_expectation ulm_curve_at(const ulm_curve_row *curve, const ulm_speckle_patch *patch,
                             const ulm_affine *between) {
    return ulm_curve_expect(&curve[patch->row], gap_of(patch, between),
                            between->rows[ULM_Y][ULM_Z]);
}

/* It follows what is expected: following what was seen would favour errors of one sign. A low
 * likeness is mostly the best of several chances, and fades out. */
double ulm_sighting_weight(const ulm_sighting *seen, double expected) {
    const double variance = 0.01 * ulm_square(1 - expected * expected) + 0.001 + seen->doubt;
    const double fourth = ulm_square(expected * expected);
    return fourth / (fourth + 0.008) / (variance + ulm_square(seen->likeness - expected) / 6);
}

ulm_curve_row ulm_curve_of_width(double depth_m, double width_m, double wavelength_m) {
    return (ulm_curve_row){depth_m, width_m, 2, 0,
                           isnan(wavelength_m) ? 0 : 2 * M_PI * width_m * width_m / wavelength_m};
}

static double depth_of(const ulm_speckle *s, size_t row) {
    return s->patches[row * (s->n_patches / s->n_rows)].at_m[ULM_Z];
}

ulm_curve_row *ulm_curve_stated(const ulm_speckle *s, const ulm_rows *widths_m,
                                double wavelength_m) {
    ulm_curve_row *curve = g_new(ulm_curve_row, s->n_rows);
    for (size_t row = 0; row < s->n_rows; row++) {
        const double depth_m = depth_of(s, row), *above = NULL, *below = NULL;
        for (const double *v = widths_m->values; v < widths_m->values + 2 * widths_m->count; v += 2)
            if (v[0] <= depth_m)
                above = !above || v[0] > above[0] ? v : above;
            else
                below = !below || v[0] < below[0] ? v : below;
        double width_m = above ? above[1] : below ? below[1] : NAN;
        if (above && below)
            width_m += (below[1] - above[1]) * (depth_m - above[0]) / (below[0] - above[0]);
        curve[row] = ulm_curve_of_width(depth_m, width_m, wavelength_m);
    }
    return curve;
}

typedef struct {
    double gap_m, tilt;
    const ulm_sighting *seen;
} lesson;

static GArray *lessons_of(const ulm_links *links, const ulm_affine *poses, size_t row) {
    const ulm_speckle *s = links->speckle;
    const size_t across = s->n_patches / s->n_rows;
    GArray *lessons = ULM_ARRAY(lesson);
    for (guint i = 0; i < links->all->len; i++) {
        const ulm_frame_link *link = ulm_link_at(links, i);
        const ulm_affine between = ulm_rigid_between(&poses[link->later], &poses[link->earlier]);
        for (size_t p = row * across; p < (row + 1) * across; p++) {
            const lesson l = {gap_of(&s->patches[p], &between), between.rows[ULM_Y][ULM_Z],
                              &link->sightings[p]};
            if (!isnan(l.seen->likeness))
                g_array_append_val(lessons, l);
        }
    }
    return lessons;
}

/* NaN if too few patches are partly alike. */
static double rough_width(const GArray *lessons) {
    g_autofree double *widths_m = g_new(double, lessons->len + 1);
    size_t count = 0;
    for (guint i = 0; i < lessons->len; i++) {
        const lesson *l = &g_array_index(lessons, lesson, i);
        if (l->seen->likeness > 0.3 && l->seen->likeness < 0.85)
            widths_m[count++] = fabs(l->gap_m) / sqrtf(-logf(l->seen->likeness));
    }
    const double width_m = count < 20 ? NAN : ulm_quantile(widths_m, count, 0.5);
    return width_m > 1e-6 ? width_m : NAN;
}

/* One Gauss-Newton step in ln(width), the exponent, the pivot and the rocking's square. The prior
 * holds what the sweep does not show, as the last two if it never tilts. */
static void improve(const GArray *lessons, const ulm_curve_row *prior, ulm_curve_row *row) {
    const double reach_m = 20 * prior->width_m; /* the unit of the last two */
    const double offsets[4] = {0, row->exponent - 2, row->pivot_m / reach_m,
                               (ulm_square(row->rocking_m) - ulm_square(prior->rocking_m)) /
                                   ulm_square(reach_m)};
    double normal[16] = {0}, step[4];
    for (int k = 0; k < 4; k++) {
        normal[5 * k] = 20;
        step[k] = -20 * offsets[k];
    }
    for (guint i = 0; i < lessons->len; i++) {
        const lesson *l = &g_array_index(lessons, lesson, i);
        const ulm_expectation e = ulm_curve_expect(row, l->gap_m, l->tilt);
        if (e.likeness < 0.02 || e.likeness > 0.9999)
            continue;
        const double loss = -log(e.likeness), square = pow(loss, 2 / row->exponent);
        const double by_width = e.likeness * loss * row->exponent;
        const double slope[4] = {
            by_width, -e.likeness * loss * log(square) / 2, e.by_gap * l->tilt * reach_m,
            -by_width / (2 * square) * ulm_square(l->tilt * reach_m / row->width_m)};
        const double weight = ulm_sighting_weight(l->seen, e.likeness);
        for (int k = 0; k < 16; k++)
            normal[k] += weight * slope[k / 4] * slope[k % 4];
        for (int k = 0; k < 4; k++)
            step[k] += weight * slope[k] * (l->seen->likeness - e.likeness);
    }
    if (!ulm_cholesky(4, normal))
        return;
    ulm_cholesky_solve(4, normal, step);
    row->width_m *= exp(CLAMP(step[0], -0.3, 0.3));
    row->exponent = CLAMP(row->exponent + step[1], 1, 3);
    row->pivot_m += step[2] * reach_m;
    row->rocking_m = sqrt(fmax(ulm_square(row->rocking_m) + step[3] * ulm_square(reach_m), 0));
}

ulm_status ulm_curve_fit(const ulm_links *links, const ulm_affine *poses, double wavelength_m,
                         ulm_curve_row **curve, ulm_error *err) {
    const ulm_speckle *s = links->speckle;
    ulm_curve_row *rows = *curve = g_new(ulm_curve_row, s->n_rows);
    size_t fitted = 0;
    for (size_t row = 0; row < s->n_rows; row++) {
        g_autoptr(GArray) lessons = lessons_of(links, poses, row);
        const ulm_curve_row prior =
            ulm_curve_of_width(depth_of(s, row), rough_width(lessons), wavelength_m);
        rows[row] = prior;
        for (int round = 0; round < 8 && !isnan(prior.width_m); round++)
            improve(lessons, &prior, &rows[row]);
        fitted += prior.width_m > 0;
    }
    if (fitted < 2 || links->lost > s->frames / 2)
        return ulm_refuse(err, "it gives no calibration curve: its frames must cross their plane, "
                               "in steps well under the beam's thickness");
    return ULM_OK;
}
