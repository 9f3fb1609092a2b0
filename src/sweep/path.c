/* The unknowns are a small shift and turn of each frame, in the first frame's coordinates, so that
 * a link depends only on the difference between those of its two frames. */
#include "sweep/path.h"

#include "sweep/equations.h"
#include "vessels/vectors.h"

#include <string.h>

/* A frame's links see the same speckle, so together they know less than their number suggests. */
static const double independence = 0.25;

static double beam_width(const ulm_sweep_path *path) {
    double sum = 0, count = 0;
    for (size_t row = 0; row < path->links->speckle->n_rows; row++)
        if (!isnan(path->curve[row].width_m)) {
            sum += path->curve[row].width_m;
            count++;
        }
    return sum / count;
}

/* The slope of a point's place along a direction. */
static void slope_of(const double point[3], const double direction[3], double slope[6]) {
    memcpy(slope, direction, 3 * sizeof *slope);
    ulm_cross(point, direction, slope + 3);
}

/* An edge that crosses the plane at a slant slides through the image, so patchy ones count less. */
static void add_shift(const ulm_speckle *s, const ulm_sighting *seen, double patchiness,
                      const double expected_m[3], const double point[3], double axes[3][3],
                      ulm_squares *squares) {
    const double peak = fmin(seen->peak, 1);
    const double spread = /* in pixels */ (0.03 + 0.2 * sqrt(1 - peak * peak) / peak) *
                          (0.7 + ulm_square(patchiness / 0.18));
    for (int k = 0; k < 2; k++) {
        const double miss_m = expected_m[2 * k] - seen->shift[k] * s->step_m[k];
        const double spread_m = spread * fabs(s->step_m[k]);
        double slope[6];
        slope_of(point, axes[2 * k], slope);
        ulm_squares_add(squares, slope, miss_m,
                        independence / (spread_m * fmax(spread_m, fabs(miss_m) / 1.5)));
    }
}

/* Returns a misfit of the likenesses, by which rival poses can be compared. */
static double add_link(const ulm_sweep_path *path, const ulm_frame_link *link,
                       ulm_squares *squares) {
    const ulm_speckle *s = path->links->speckle;
    const ulm_affine *earlier = &path->poses[link->earlier], *later = &path->poses[link->later];
    const ulm_affine between = ulm_rigid_between(later, earlier);
    double axes[3][3], misfit = 0;
    ULM_EACH_AXIS (k)
        ulm_rigid_axis(earlier, k, axes[k]);
    for (size_t p = 0; p < s->n_patches; p++) {
        const ulm_sighting *seen = &link->sightings[p];
        const ulm_speckle_patch *patch = &s->patches[p];
        if (isnan(seen->likeness) || isnan(path->curve[patch->row].width_m))
            continue;
        double point[3], moved[3], slope[6];
        ulm_affine_apply(later, patch->at_m, point);
        ulm_affine_apply(&between, patch->at_m, moved);
        const double gap_m = moved[ULM_Y]; /* the scatterers that both see lie halfway */
        ULM_EACH_AXIS (k)
            moved[k] -= patch->at_m[k] + between.rows[k][ULM_Y] * gap_m / 2;
        if (seen->peak > 0.35 && link->peak > 0.3)
            add_shift(s, seen, s->traits[link->later * s->n_patches + p].patchiness, moved, point,
                      axes, squares);
        const ulm_expectation e = ulm_curve_at(path->curve, patch, &between);
        slope_of(point, axes[ULM_Y], slope);
        for (int k = 0; k < 6; k++)
            slope[k] = e.by_gap * slope[k] - (k < 3 ? 0 : e.by_tilt * axes[ULM_X][k - 3]);
        ulm_squares_add(squares, slope, e.likeness - seen->likeness,
                        independence * ulm_sighting_weight(seen, e.likeness));
        const double miss = fmax(e.likeness, 0.2) - CLAMP(seen->likeness, 0.2, 1);
        misfit += independence * miss * miss / (0.01 + seen->doubt + miss * miss / 10);
    }
    return misfit;
}

/* The shift of the image's centre and the turn, from the frame before. */
static void step_to(const ulm_sweep_path *path, size_t frame, double step[6]) {
    const ulm_affine *pose = &path->poses[frame], back = ulm_rigid_inverse(pose - 1);
    const ulm_affine motion = ulm_affine_after(pose, &back);
    double before[3];
    ulm_affine_apply(pose - 1, path->links->speckle->centre_m, before);
    ulm_affine_apply(&motion, before, step);
    ULM_EACH_AXIS (k)
        step[k] -= before[k];
    ulm_rigid_turn_vector(&motion, step + 3);
}

/* Asks a frame's shift and turn to undo `miss`, within these spreads. Returns the misfit. */
static double add_pull(const ulm_sweep_path *path, size_t frame, const double miss[6],
                       double shift_m, double turn, ulm_squares *squares) {
    double centre[3], misfit = 0;
    ulm_affine_apply(&path->poses[frame], path->links->speckle->centre_m, centre);
    for (int k = 0; k < 6; k++) {
        double slope[6] = {0};
        slope[k] = 1;
        if (k < 3)
            ulm_cross(centre, slope, slope + 3);
        const double weight = 1 / ulm_square(k < 3 ? shift_m : turn);
        ulm_squares_add(squares, slope, miss[k], weight);
        misfit += weight * miss[k] * miss[k];
    }
    return misfit;
}

/* A hand's step is much like its last. This carries frames that show nothing. */
static double add_inertia(const ulm_sweep_path *path, size_t frame, ulm_squares *squares) {
    double step[6], last[6];
    step_to(path, frame, step);
    step_to(path, frame - 1, last);
    for (int k = 0; k < 6; k++)
        step[k] -= last[k];
    return add_pull(path, frame, step, 0.2 * beam_width(path), 0.003, squares);
}

static double add_rest(const ulm_sweep_path *path, size_t frame, ulm_squares *squares) {
    double step[6];
    step_to(path, frame, step);
    return add_pull(path, frame, step, 10 * beam_width(path), 0.02, squares);
}

/* Returns how far it moves the image's centre, in beam widths, plus its turn in tens of mrad. */
static double move(const ulm_sweep_path *path, size_t frame, const double twist[6]) {
    const ulm_affine motion = ulm_rigid_of_twist(twist);
    double from[3], to[3];
    ulm_affine_apply(&path->poses[frame], path->links->speckle->centre_m, from);
    ulm_affine_apply(&motion, from, to);
    path->poses[frame] = ulm_affine_after(&motion, &path->poses[frame]);
    return ulm_distance(from, to) / beam_width(path) + 100 * ulm_length(twist + 3);
}

/* Improves one frame's pose from its links to earlier ones, and returns its misfit. */
static double settle(const ulm_sweep_path *path, size_t frame) {
    const ulm_links *links = path->links;
    for (int round = 0;; round++) {
        ulm_squares squares = {0};
        double misfit = add_rest(path, frame, &squares);
        misfit += frame > 1 ? add_inertia(path, frame, &squares) : 0;
        for (size_t i = links->first[frame]; i < links->first[frame + 1]; i++)
            misfit += add_link(path, ulm_link_at(links, i), &squares);
        if (round == 3 || !ulm_cholesky(6, squares.curvature))
            return misfit;
        ulm_cholesky_solve(6, squares.curvature, squares.descent);
        move(path, frame, squares.descent);
    }
}

/* The step that a link suggests, if it has no tilt and goes towards `side`. */
static ulm_affine level_step(const ulm_sweep_path *path, const ulm_frame_link *link, double side) {
    const ulm_speckle *s = path->links->speckle;
    const double gap_m = beam_width(path) * sqrt(-log(CLAMP(link->peak, 0.1, 0.99)));
    ulm_affine step = ulm_rigid_of_twist((double[6]){[4] = link->slide[2]});
    const double shift_m[3] = {link->slide[0] * s->step_m[0], side * gap_m,
                               link->slide[1] * s->step_m[1]};
    ULM_EACH_AXIS (k)
        step.rows[k][3] = shift_m[k] + s->centre_m[k] - ulm_dot(step.rows[k], s->centre_m);
    return step;
}

/* Products of rotations drift from being rotations, and a prediction would double that. */
static ulm_affine then(const ulm_affine *pose, const ulm_affine *step) {
    const ulm_affine next = ulm_affine_after(pose, step);
    double six[6];
    ulm_rigid_six(&next, six);
    return ulm_rigid_of_six(six);
}

void ulm_path_follow(const ulm_sweep_path *path) {
    ulm_affine *poses = path->poses;
    poses[0] = ulm_scaling(1);
    for (size_t f = 1; f < path->links->speckle->frames; f++) {
        const ulm_frame_link *link = ulm_link_back(path->links, f, 1);
        ulm_affine best = poses[f - 1];
        double least = INFINITY;
        for (int side = 0; side < (link ? 3 : 1); side++) {
            const ulm_affine step = side ? level_step(path, link, 3 - 2 * side)
                                         : ulm_rigid_between(&poses[f - 1], &poses[f - MIN(f, 2)]);
            poses[f] = then(&poses[f - 1], &step);
            const double misfit = settle(path, f);
            best = misfit < least ? poses[f] : best;
            least = fmin(misfit, least);
        }
        poses[f] = best;
    }
}

static void add_priors(const ulm_sweep_path *path, size_t f, ulm_equations *equations) {
    ulm_squares own = {0}, rest = {0}, inertia = {0};
    if (f == 0) /* an IMU's first reading is no better than its others */
        add_pull(path, 0, (double[6]){0}, 1e-6, path->attitudes ? 1 : 1e-5, &own);
    if (path->attitudes) {
        const ulm_affine back = ulm_rigid_inverse(&path->attitudes[f]);
        const ulm_affine excess = ulm_affine_after(&path->poses[f], &back);
        double miss[6] = {0};
        ulm_rigid_turn_vector(&excess, miss + 3);
        add_pull(path, f, miss, INFINITY, path->attitude_error, &own);
    }
    ulm_equations_add(equations, &own, 1, &f, (double[]){1});
    if (f > 0) {
        add_rest(path, f, &rest);
        ulm_equations_add(equations, &rest, 2, (size_t[]){f - 1, f}, (double[]){-1, 1});
    }
    if (f > 1) {
        add_inertia(path, f, &inertia);
        ulm_equations_add(equations, &inertia, 3, (size_t[]){f - 2, f - 1, f},
                          (double[]){1, -2, 1});
    }
}

void ulm_path_refine(const ulm_sweep_path *path) {
    const size_t frames = path->links->speckle->frames;
    g_autofree double(*twists)[6] = g_malloc_n(frames, sizeof *twists);
    double moved = INFINITY;
    for (int round = 0; round < 8 && moved > 0.02; round++) {
        g_autoptr(ulm_equations) equations = ulm_equations_new(frames);
        for (size_t f = 0; f < frames; f++)
            add_priors(path, f, equations);
        for (guint i = 0; i < path->links->all->len; i++) {
            const ulm_frame_link *link = ulm_link_at(path->links, i);
            ulm_squares squares = {0};
            add_link(path, link, &squares);
            ulm_equations_add(equations, &squares, 2, (size_t[]){link->earlier, link->later},
                              (double[]){-1, 1});
        }
        if (!ulm_equations_solve(equations, twists))
            break;
        moved = 0;
        for (size_t f = 0; f < frames; f++)
            moved = fmax(moved, move(path, f, twists[f]));
    }
    ulm_rigid_rebase(path->poses, frames);
}

/* The mean likeness that the poses predict, and the slide. A turn in the plane spoils a match. */
static double promise(const ulm_sweep_path *path, size_t earlier, size_t later, double slide[3]) {
    const ulm_speckle *s = path->links->speckle;
    const ulm_affine between = ulm_rigid_between(&path->poses[later], &path->poses[earlier]);
    double centre[3], sum = 0;
    ulm_affine_apply(&between, s->centre_m, centre);
    for (int k = 0; k < 2; k++)
        slide[k] = (centre[2 * k] - s->centre_m[2 * k]) / s->step_m[k];
    slide[2] = between.rows[ULM_X][ULM_Z];
    if (fabs(centre[ULM_Y]) > 2 * beam_width(path) || fabs(slide[2]) > M_PI / 180 ||
        fabs(slide[0]) > s->size[0] || fabs(slide[1]) > s->size[1])
        return 0;
    for (size_t p = 0; p < s->n_patches; p++)
        sum += fmax(ulm_curve_at(path->curve, &s->patches[p], &between).likeness, 0);
    return sum / (double)s->n_patches;
}

size_t ulm_path_revisit(const ulm_sweep_path *path) {
    enum { NEAR_KEYS = 5, MOST_TRIES = 4 };
    ulm_links *links = path->links;
    const size_t *keys = (const size_t *)links->keys->data, frames = links->speckle->frames;
    const size_t before = links->all->len;
    g_autofree bool *linked = g_new0(bool, frames);
    g_autofree double(*centres)[3] = g_malloc_n(links->keys->len, sizeof *centres);
    for (size_t i = links->first[frames]; i < before; i++)
        linked[ulm_link_at(links, i)->later] = true;
    const double near_m = links->speckle->size[0] * fabs(links->speckle->step_m[0]) / 4;
    for (size_t k = 0; k < links->keys->len; k++) {
        ulm_affine_apply(&path->poses[keys[k]], links->speckle->centre_m, centres[k]);
        int tries = 0;
        for (size_t j = 0; j + NEAR_KEYS < k && !linked[keys[k]] && tries < MOST_TRIES; j++) {
            double slide[3];
            if (ulm_distance(centres[j], centres[k]) > near_m ||
                promise(path, keys[j], keys[k], slide) < 0.35)
                continue;
            ulm_links_try(links, keys[j], keys[k], slide);
            tries++;
        }
    }
    return links->all->len - before;
}
